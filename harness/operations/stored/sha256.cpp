#include "operations/stored/sha256.hpp"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <array>

#include "io/context.hpp"
#include "io/source.hpp"

namespace mxv::operations {

std::string sha256(std::span<const std::byte> bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

std::string sha256_of(const std::filesystem::path& file) {
  return io::about(file.string(), [&] { return sha256(io::Source::of_file(file).read().span); });
}

}  // namespace mxv::operations
