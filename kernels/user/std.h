// Lets users' kernels say std:: for the parts of the C++ library that the toolkit has as cuda::std.
#pragma once

namespace std {
using namespace ::cuda::std;
}
