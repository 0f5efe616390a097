// Follows a user's source, with GPULUA_KERNEL defined as the kernel's name. The mangled name of the empty
// kernel below then spells out the parameters' types, even of an extern "C" kernel, with enums as their
// integers. Every name has a prefix, since the user's macros are in force.

template <class gpulua_P, bool = __is_enum(gpulua_P)> struct gpulua_Plain { typedef gpulua_P gpulua_Type; };
template <class gpulua_P> struct gpulua_Plain<gpulua_P, true> {
    typedef __underlying_type(gpulua_P) gpulua_Type;
};

template <class... gpulua_P>
__host__ __device__ auto gpulua_plain(void (*)(gpulua_P...))
    -> void (*)(typename gpulua_Plain<gpulua_P>::gpulua_Type...);

template <class gpulua_Function> __global__ void gpulua_signature() {}
template __global__ void gpulua_signature<decltype(gpulua_plain(GPULUA_KERNEL))>();

// nvcc cannot be asked for a kernel by name. Taking its address instantiates it, and puts its symbol in PTX.
#ifndef __CUDACC_RTC__
__device__ const void *gpulua_address = (const void *)GPULUA_KERNEL;
#endif
