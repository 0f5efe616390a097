// Goes before a user's source, after host_call.h. One line for each host function then follows the source:
//
//     GPULUA_EXPORT(1, solve)
//
// That defines gpulua_call_1, which unpacks the arguments and calls `solve`. It also instantiates
// gpulua::signature, whose mangled name gives the types and sizes, so they are known without loading
// anything.
#include <cstdio>
#include <cstring>
#include <exception>
#include <type_traits>

#ifdef GPULUA_EMULATED
extern const GpuluaEmulator *gpulua_emulator;
#endif

namespace gpulua {

// What Lua passes for a parameter of type P. An enum goes as its integer, and `T &` as a pointer.
template <class P, bool = std::is_enum<P>::value> struct Plain {
    using Type = typename std::remove_cv<P>::type;
};
template <class P> struct Plain<P, true> { using Type = typename std::underlying_type<P>::type; };
template <class P> struct Plain<const P &, false> : Plain<P> {};
template <class P> struct Plain<P &&, false> : Plain<P> {};
template <class P> struct Plain<P &, false> : Plain<P *> {};

// An aligned copy of an argument's bytes.
template <class P> struct Argument {
    static_assert(std::is_trivially_destructible<P>::value,
                  "Lua cannot pass a class that owns memory: add a function that takes pointers and numbers");
    alignas(P) char bytes[sizeof(P)];
    explicit Argument(void *from) { std::memcpy(bytes, from, sizeof bytes); }
    P &&get() { return static_cast<P &&>(*reinterpret_cast<P *>(bytes)); }
};
template <class P> struct Argument<const P &> : Argument<P> { using Argument<P>::Argument; };
template <class P> struct Argument<P &&> : Argument<P> { using Argument<P>::Argument; };
template <class P> struct Argument<P &> : Argument<P *> {
    using Argument<P *>::Argument;
    P &get() { return *Argument<P *>::get(); }
};

// What Lua gets for a result of type R. Void takes no room, and what is larger than a number is dropped.
template <class R, bool = std::is_void<R>::value> struct Result {
    using Type = typename Plain<typename std::decay<R>::type>::Type;
    template <class Call> static void take(GpuluaCall *call, Call run) {
        const auto &result = run();
        if (sizeof result <= sizeof call->result) std::memcpy(&call->result, &result, sizeof result);
    }
};
template <class R> struct Result<R, true> {
    using Type = void;
    template <class Call> static void take(GpuluaCall *, Call run) { run(); }
};

inline void note_error(GpuluaCall *call, const char *how, cudaError_t error) {
    if (error == cudaSuccess || call->failure[0]) return;
    std::snprintf(call->failure, sizeof call->failure, "%s %s: %s", how, cudaGetErrorName(error),
                  cudaGetErrorString(error));
}

template <> struct Result<cudaError_t, false> {
    using Type = void;
    template <class Call> static void take(GpuluaCall *call, Call run) {
        note_error(call, "returned", run());
    }
};

// With no GPU the runtime always has an error to report. It counts only if a kernel was launched.
static bool launched;

template <class Call> void guard(GpuluaCall *call, Call run) {
    launched = false;
    if (call->on_gpu) cudaGetLastError(); // an earlier caller's
    try {
        run();
    } catch (const std::exception &exception) {
        std::snprintf(call->failure, sizeof call->failure, "threw an exception: %s", exception.what());
    } catch (const char *text) {
        std::snprintf(call->failure, sizeof call->failure, "threw an exception: %s", text);
    } catch (...) {
        std::snprintf(call->failure, sizeof call->failure, "threw an exception that is no std::exception");
    }
    const cudaError_t error = call->on_gpu || launched ? cudaGetLastError() : cudaSuccess;
    if (launched && !call->on_gpu && !call->failure[0])
        std::snprintf(call->failure, sizeof call->failure,
                      "launched a kernel, which needs a GPU or --device emu");
    if (error != cudaErrorNotReady) note_error(call, "made a launch or a CUDA call that failed with", error);
}

template <int... I> struct Indices {};
template <int N, int... I> struct CountTo : CountTo<N - 1, N - 1, I...> {};
template <int... I> struct CountTo<0, I...> : Indices<I...> {};

template <class R, class... P, int... I> void unpack(GpuluaCall *call, R (*function)(P...), Indices<I...>) {
    // The result is copied while the arguments live, since it may refer to one.
    using Value = typename std::decay<R>::type;
    Result<Value>::take(call, [&]() -> Value { return function(Argument<P>(call->arguments[I]).get()...); });
}

template <class... Types> struct List {};
template <int NUMBER, class Returned, class Parameters, int... SIZES> void signature() {}

template <int NUMBER, class R, class... P> void invoke(GpuluaCall *call, R (*function)(P...)) {
    void (*described)() = signature<NUMBER, typename Result<R>::Type, List<typename Plain<P>::Type...>,
                                    sizeof(typename Plain<P>::Type)...>;
    __asm__ volatile("" : : "r"(described)); // keeps the symbol
#ifdef GPULUA_EMULATED
    gpulua_emulator = call->emulator;
#endif
    guard(call, [&] { unpack(call, function, CountTo<sizeof...(P)>()); });
}

// Overload<void(int *)>::of(put) is the `put` with those parameters, whatever it returns.
template <class Function> struct Overload;
template <class... P> struct Overload<void(P...)> {
    template <class R> static auto of(R (*function)(P...)) -> R (*)(P...) { return function; }
};

// Parameter<1, void(int *, float)>::Type is float.
template <int PLACE, class Function> struct Parameter;
template <int PLACE, class First, class... Rest>
struct Parameter<PLACE, void(First, Rest...)> : Parameter<PLACE - 1, void(Rest...)> {};
template <class First, class... Rest> struct Parameter<0, void(First, Rest...)> { using Type = First; };

} // namespace gpulua

// Every <<<...>>> starts with this call, which the linker's --wrap sends here.
extern "C" unsigned __real___cudaPushCallConfiguration(dim3, dim3, size_t, cudaStream_t);
extern "C" unsigned __wrap___cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared,
                                                       cudaStream_t stream) {
    gpulua::launched = true;
    return __real___cudaPushCallConfiguration(grid, block, shared, stream);
}

// A reset would free gpulua's tensors, and all that a program wants of it at its end is the wait.
extern "C" cudaError_t __wrap_cudaDeviceReset() {
    return cudaDeviceSynchronize();
}

#define GPULUA_EXPORT(gpulua_number, ...)                                                                   \
    extern "C"                                                                                              \
        __attribute__((__visibility__("default"))) void gpulua_call_##gpulua_number(GpuluaCall *gpulua_c) { \
        gpulua::invoke<gpulua_number>(gpulua_c, __VA_ARGS__);                                               \
    }
