#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/Error.h>

#include <span>

#include "emulator/code_object.hpp"

namespace mxv::emulator::loader {

using Elf = llvm::object::ELF64LEFile;

inline llvm::StringRef as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline void require(llvm::Error error) {
  if (error) throw LoadError("the file is damaged: " + llvm::toString(std::move(error)));
}

template <class T>
T require(llvm::Expected<T> result) {
  require(result.takeError());
  return std::move(*result);
}

/// The `size` bytes at `offset`, which a file may not be trusted to have.
inline std::span<const std::byte> slice(std::span<const std::byte> bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw LoadError("the file is truncated");
  return bytes.subspan(offset, size);
}

template <class T>
T read_at(std::span<const std::byte> bytes, uint64_t offset) {
  T value;
  std::memcpy(&value, slice(bytes, offset, sizeof value).data(), sizeof value);
  return value;
}

}  // namespace mxv::emulator::loader
