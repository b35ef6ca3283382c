#include "io/samples.hpp"

namespace mxv::io {
namespace {

using namespace mxv::testing;
using namespace std::string_literals;

void read_all(std::string_view content) {
  for (const TensorEntry& entry : read_tensor_file(Bytes{std::as_bytes(std::span(content))}).entries) {
    if (entry.dtype != DType::other) entry.load().dense_bytes();
  }
}

std::string safetensors(const std::string& header, std::size_t data_bytes) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + std::string(data_bytes, '\0');
}

std::string one_tensor(const std::string& shape, const std::string& offsets, std::size_t data_bytes) {
  return safetensors(R"({"t":{"dtype":"U8","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}}", data_bytes);
}

std::string npy(const std::string& shape, std::size_t data_bytes) {
  const std::string header = "{'descr': '|u1', 'fortran_order': False, 'shape': " + shape + ", }\n";
  return "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header + std::string(data_bytes, '\0');
}

TEST(DamagedFiles, EveryTruncationIsRefused) {
  for (const char* name : {"values.npy", "values_compressed.npz", "typed.pt", "typed.safetensors", "model.gguf"}) {
    const std::string content = read_text(sample(name));
    read_all(content);
    // The sample GGUF file ends in a tensor whose type, and so whose size, we do not know.
    const std::size_t needed = content.size() - (content.starts_with("GGUF") ? 320 : 0);
    for (std::size_t size = 0; size < needed; ++size) {
      ASSERT_THROW(read_all(std::string_view(content).substr(0, size)), InputError) << name << " cut to " << size;
    }
  }
}

TEST(DamagedFiles, AnInconsistentSafetensorsHeaderIsRefused) {
  read_all(one_tensor("[2,2]", "[0,4]", 4));
  EXPECT_REFUSED(read_all(one_tensor("[2,3]", "[0,4]", 4)), "takes 6 bytes");
  EXPECT_REFUSED(read_all(one_tensor("[2,2]", "[0,4]", 5)), "belong to no tensor");
  EXPECT_REFUSED(read_all(one_tensor("[2,2]", "[4,0]", 4)), "a start and an end");
  EXPECT_REFUSED(read_all(one_tensor("[-2,-2]", "[0,4]", 4)), "whole numbers");
  EXPECT_REFUSED(read_all(one_tensor("[4294967296,4294967296]", "[0,0]", 0)), "absurdly large");
  EXPECT_REFUSED(read_all(one_tensor("[1099511627776]", "[0,1099511627776]", 4)), "truncated");
  EXPECT_REFUSED(read_all(one_tensor(std::string(100, '['), "[0,4]", 4)), "64 levels");
  const std::string fields = R"({"dtype":"U8","shape":[4],"data_offsets":[0,4]})";
  EXPECT_REFUSED(read_all(safetensors(R"({"a":)" + fields + R"(,"b":)" + fields + "}", 4)), "overlap");
  EXPECT_REFUSED(read_all(safetensors(R"({"a":)" + fields + R"(,"a":)" + fields + "}", 4)), "twice");
  EXPECT_REFUSED(read_all(safetensors(R"({"a":7})", 0)), "is missing");
}

TEST(DamagedFiles, AnInconsistentNpyHeaderIsRefused) {
  read_all(npy("(2, 3)", 6));
  read_all(npy("()", 1));
  EXPECT_REFUSED(read_all(npy("(1000000, 1000000)", 6)), "but there are 6");
  EXPECT_REFUSED(read_all(npy("(-1,)", 6)), "whole numbers");
  EXPECT_REFUSED(read_all(npy("6", 6)), "malformed");
}

TEST(DamagedFiles, ACompressedMemberIsCheckedAgainstItsDirectory) {
  const std::string content = read_text(sample("values_compressed.npz"));
  const std::size_t record = content.find("PK\1\2");
  std::string wrong_checksum = content;
  wrong_checksum[record + 16] ^= 1;
  EXPECT_REFUSED(read_all(wrong_checksum), "checksum");
  std::string huge = content;
  huge[record + 27] = 0x7F;
  EXPECT_REFUSED(read_all(huge), "cannot hold");
}

TEST(DamagedFiles, ReadingAnyPartOfAStoredMemberTestsItsChecksum) {
  for (const char* name : {"values.npz", "values.pt", "values_compressed.npz"}) {
    std::string content = read_text(sample(name));
    const auto read_first_bytes = [&] {
      for (const TensorEntry& entry : read_tensor_file(Bytes{std::as_bytes(std::span(content))}).entries)
        entry.data.storage().head(1);
    };
    const auto set_checksums = [&](char byte) {
      for (std::size_t at = 0; (at = content.find("PK\1\2", at + 1)) != std::string::npos;)
        content.replace(at + 16, 4, 4, byte);
    };
    read_first_bytes();
    set_checksums(1);
    EXPECT_REFUSED(read_first_bytes(), "checksum of") << name;
    set_checksums(0);
    EXPECT_NO_THROW(read_first_bytes()) << name;
  }
}

TEST(DamagedFiles, AStrideCannotReachPastTheStorage) {
  const std::vector<std::uint8_t> storage(16);
  const Bytes bytes{std::as_bytes(std::span(storage))};
  EXPECT_EQ(Tensor(DType::u8, {2, 4}, {12, 1}, bytes).dense_bytes().span.size(), 8);
  EXPECT_REFUSED(Tensor(DType::u8, {2, 4}, {13, 1}, bytes), "truncated or damaged");
  EXPECT_REFUSED(Tensor(DType::u8, {3, 4}, {1ULL << 63, 1}, bytes), "absurdly large");
}

TEST(DamagedFiles, WhatIsNoTensorFileIsNamed) {
  const TempDir folder;
  EXPECT_REFUSED(open_tensor_file(folder.path()), "holds no .safetensors");
  EXPECT_REFUSED(open_tensor_file(folder.write("empty.npy", "")), "is empty");
  EXPECT_REFUSED(open_tensor_file(folder.write("lfs.safetensors", "version https://git-lfs.github.com/spec/v1\n")),
                 "Git LFS");
  EXPECT_REFUSED(open_tensor_file(folder.write("dump.bin", "0123456789")), "--dtype and --raw-shape");
}

}  // namespace
}  // namespace mxv::io
