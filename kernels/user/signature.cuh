// Follows a user's source. One line for each kernel of interest then instantiates the empty kernel below:
//
//     template __global__ void gpulua_signature<1, decltype(gpulua_plain(saxpy))>();
//
// Its mangled name spells out the parameters' types, even of an extern "C" kernel, with enums as their
// integers. Every name has a prefix, since the user's macros are in force.

template <class gpulua_P, bool = __is_enum(gpulua_P)> struct gpulua_Plain { typedef gpulua_P gpulua_Type; };
template <class gpulua_P> struct gpulua_Plain<gpulua_P, true> {
    typedef __underlying_type(gpulua_P) gpulua_Type;
};

template <class gpulua_R, class... gpulua_P>
__host__ __device__ auto gpulua_plain(gpulua_R (*)(gpulua_P...))
    -> gpulua_R (*)(typename gpulua_Plain<gpulua_P>::gpulua_Type...);

template <int gpulua_NUMBER, class gpulua_Function> __global__ void gpulua_signature() {}
