// Compiled after a user's file, with MXV_FUNCTION naming a function of it. That may be static, or have C++ linkage.

#include <type_traits>

struct ihipStream_t;
struct CUstream_st;

namespace mxv_stub {

/// A stream, a pointer to const, another pointer, a float, a double, an integer, or something else.
template <class T>
constexpr char letter() {
  if (std::is_same<T, ihipStream_t*>::value || std::is_same<T, CUstream_st*>::value) return 's';
  if (std::is_pointer<T>::value) return std::is_const<typename std::remove_pointer<T>::type>::value ? 'c' : 'p';
  if (std::is_floating_point<T>::value) return sizeof(T) == 4 ? 'f' : 'd';
  return std::is_integral<T>::value || std::is_enum<T>::value ? 'i' : '?';
}

template <class Result, class... Parameters>
const char* letters(Result (*)(Parameters...)) {
  // This does not compile for a kernel, which cannot be called as a function.
  (void)[](Parameters... values) { MXV_FUNCTION(values...); };
  static const char text[] = {letter<Parameters>()..., '.', '\0'};
  return text;
}

}  // namespace mxv_stub

extern "C" __attribute__((visibility("default"))) void* mxv_function(const char** types) {
  *types = mxv_stub::letters(&MXV_FUNCTION);
  return reinterpret_cast<void*>(&MXV_FUNCTION);
}
