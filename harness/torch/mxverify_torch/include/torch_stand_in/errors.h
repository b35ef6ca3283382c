// torch's checks, and its macros for code that runs on both sides.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

#ifdef __HIP__
#define C10_HOST_DEVICE __attribute__((host, device))
#define C10_DEVICE __attribute__((device))
#else
#define C10_HOST_DEVICE
#define C10_DEVICE
#endif
#define C10_WARP_SIZE 64
#define C10_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define C10_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)
#define C10_ALWAYS_INLINE __attribute__((always_inline)) inline

namespace c10 {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
std::string str(const Parts&... parts) {
  std::ostringstream text;
  (void)(text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail_check(const char* condition, const Parts&... parts) {
  throw Error(sizeof...(parts) > 0 ? str(parts...) : str("Expected ", condition, " to be true, but got false."));
}

}  // namespace c10

#define TORCH_CHECK(condition, ...)               \
  if (!(condition)) {                             \
    ::c10::fail_check(#condition, ##__VA_ARGS__); \
  }
#define TORCH_CHECK_VALUE TORCH_CHECK
#define TORCH_CHECK_TYPE TORCH_CHECK
#define TORCH_CHECK_INDEX TORCH_CHECK
#define TORCH_INTERNAL_ASSERT TORCH_CHECK
#define AT_ASSERT TORCH_CHECK
#define AT_ASSERTM TORCH_CHECK
#define AT_ERROR(...) ::c10::fail_check("", __VA_ARGS__)
#define TORCH_CHECK_EQ(a, b) TORCH_CHECK((a) == (b))
#define TORCH_CHECK_NE(a, b) TORCH_CHECK((a) != (b))
#define TORCH_CHECK_LE(a, b) TORCH_CHECK((a) <= (b))
#define TORCH_CHECK_LT(a, b) TORCH_CHECK((a) < (b))
#define TORCH_CHECK_GE(a, b) TORCH_CHECK((a) >= (b))
#define TORCH_CHECK_GT(a, b) TORCH_CHECK((a) > (b))
#define TORCH_WARN(...) (std::cerr << ::c10::str(__VA_ARGS__) << '\n')
#define TORCH_WARN_ONCE TORCH_WARN
