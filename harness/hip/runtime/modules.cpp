// Loading device code: what clang's constructors register, and HIP's module calls.

#include "hip/runtime/modules.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

namespace mxv::hip {
namespace {

/// What clang passes to __hipRegisterFatBinary.
struct FatBinary {
  uint32_t magic;
  uint32_t version;
  const void* bundle;
};

emulator::Module& load(Runtime& runtime, const std::function<std::span<const std::byte>()>& image) {
  try {
    return runtime.device.load(image());
  } catch (const emulator::LoadError& error) {
    runtime.halt(FindingKind::unsupported, fmt::format("device code cannot be loaded: {}", error.what()),
                 hipErrorInvalidImage);
  }
}

emulator::Module& module_of(Runtime& runtime, Registry::Binary& binary) {
  if (binary.module == nullptr) {
    binary.module = &load(runtime, [&] { return emulator::image_at(binary.image); });
    for (const auto& [name, address] : binary.managed_variables) {
      const auto pointer = binary.module->find_variable(name);
      if (pointer.size() == sizeof address)
        runtime.device.copy(pointer.data(), static_cast<const void*>(&address), sizeof address);
    }
  }
  return *binary.module;
}

hipFunction_t handle_of(Runtime& runtime, Function function) {
  runtime.functions[function.kernel] = function.module;
  return reinterpret_cast<hipFunction_t>(const_cast<emulator::KernelInfo*>(function.kernel));
}

void register_symbol(void** binary, const void* host_address, const char* name) {
  call(
      [&](Runtime& runtime) { runtime.registry.symbols[host_address] = {runtime.registry.binaries.at(binary), name}; });
}

// A program may probe for a name and fall back on another, so this is no error until something depends on it.
[[noreturn]] void refuse_lookup(Runtime& runtime, const std::string& message, hipError_t code) {
  runtime.add_finding(FindingKind::crash, message, Severity::warning);
  throw Error{code};
}

}  // namespace

Function registered_kernel(Runtime& runtime, const void* stub) {
  const auto symbol = runtime.registry.symbols.find(stub);
  if (symbol != runtime.registry.symbols.end()) {
    emulator::Module& module = module_of(runtime, *symbol->second.binary);
    if (const auto* kernel = module.find_kernel(symbol->second.name)) return {&module, kernel};
    runtime.add_finding(FindingKind::crash,
                        fmt::format("the kernel {} is missing from the device code", symbol->second.name));
  } else {
    runtime.add_finding(FindingKind::crash, "a pointer that is no kernel was passed to HIP as one");
  }
  throw Error{hipErrorInvalidDeviceFunction};
}

std::span<std::byte> registered_variable(Runtime& runtime, const void* shadow) {
  const auto symbol = runtime.registry.symbols.find(shadow);
  if (symbol != runtime.registry.symbols.end()) {
    const auto bytes = module_of(runtime, *symbol->second.binary).find_variable(symbol->second.name);
    if (!bytes.empty()) return bytes;
  }
  refuse_lookup(runtime, "a pointer that is no device variable was passed to HIP as a symbol", hipErrorInvalidSymbol);
}

Function function_of(Runtime& runtime, hipFunction_t handle) {
  const auto found = runtime.functions.find(reinterpret_cast<const emulator::KernelInfo*>(handle));
  if (found != runtime.functions.end()) return {found->second, found->first};
  if (runtime.halted == hipSuccess)
    runtime.add_finding(FindingKind::crash, "a hipFunction_t that names no loaded kernel was passed to HIP");
  throw Error{hipErrorInvalidHandle};
}

}  // namespace mxv::hip

using namespace mxv::hip;

// NOLINTBEGIN(bugprone-reserved-identifier): clang's generated code calls these by name.
#pragma GCC visibility push(default)
extern "C" {

void** __hipRegisterFatBinary(const void* wrapper) {
  void** handle = nullptr;
  call([&](Runtime& runtime) {
    handle = runtime.registry.binaries.add({.image = static_cast<const FatBinary*>(wrapper)->bundle});
  });
  return handle;
}

void __hipUnregisterFatBinary(void** binary) {
  call([&](Runtime& runtime) {
    const auto gone = runtime.registry.binaries.at(binary);
    std::erase_if(runtime.registry.symbols, [&](const auto& entry) { return entry.second.binary == gone; });
    runtime.registry.binaries.remove(binary);
  });
}

// Both are passed more arguments, which say nothing that the code object does not.
void __hipRegisterFunction(void** binary, const void* stub, char* /*unused*/, const char* name) {
  register_symbol(binary, stub, name);
}
void __hipRegisterVar(void** binary, const void* shadow, char* /*unused*/, const char* name) {
  register_symbol(binary, shadow, name);
}

void __hipRegisterManagedVar(void** binary, void** pointer, const void* initial, const char* name, std::size_t size,
                             unsigned /*alignment*/) {
  if (hipMallocManaged(pointer, size) != hipSuccess) return;
  call([&](Runtime& runtime) {
    runtime.device.copy(*pointer, initial, size);
    runtime.registry.binaries.at(binary)->managed_variables[name] = *pointer;
  });
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier)

hipError_t hipGetFuncBySymbol(hipFunction_t* function, const void* kernel) {
  return call([&](Runtime& runtime) { output(function) = handle_of(runtime, registered_kernel(runtime, kernel)); });
}

hipError_t hipGetSymbolAddress(void** pointer, const void* symbol) {
  return call([&](Runtime& runtime) { output(pointer) = registered_variable(runtime, symbol).data(); });
}

hipError_t hipGetSymbolSize(std::size_t* size, const void* symbol) {
  return call([&](Runtime& runtime) { output(size) = registered_variable(runtime, symbol).size(); });
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return call([&](Runtime& runtime) {
    require(module != nullptr && image != nullptr);
    *module = runtime.modules.add(&load(runtime, [&] { return mxv::emulator::image_at(image); }));
  });
}

hipError_t hipModuleLoadDataEx(hipModule_t* module, const void* image, unsigned /*option_count*/,
                               hipJitOption* /*options*/, void** /*option_values*/) {
  return hipModuleLoadData(module, image);
}

hipError_t hipModuleLoad(hipModule_t* module, const char* path) {
  return call([&](Runtime& runtime) {
    require(module != nullptr && path != nullptr);
    std::error_code error;
    const auto size = std::filesystem::file_size(path, error);
    std::string bytes(error ? 0 : size, '\0');
    if (error || !std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
      refuse_lookup(runtime, fmt::format("hipModuleLoad cannot read {}", path), hipErrorFileNotFound);
    }
    *module = runtime.modules.add(&load(runtime, [&] { return std::as_bytes(std::span(bytes)); }));
  });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return call([&](Runtime& runtime) {
    const auto* gone = *runtime.modules.at(module);
    std::erase_if(runtime.functions, [&](const auto& entry) { return entry.second == gone; });
    runtime.modules.remove(module);
  });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return call([&](Runtime& runtime) {
    require(function != nullptr && name != nullptr);
    auto* loaded = *runtime.modules.at(module);
    const auto* kernel = loaded->find_kernel(name);
    if (kernel == nullptr) refuse_lookup(runtime, fmt::format("the module has no kernel {}", name), hipErrorNotFound);
    *function = handle_of(runtime, {loaded, kernel});
  });
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t* pointer, std::size_t* size, hipModule_t module, const char* name) {
  return call([&](Runtime& runtime) {
    require(name != nullptr);
    const auto bytes = (*runtime.modules.at(module))->find_variable(name);
    require(!bytes.empty(), hipErrorNotFound);
    if (pointer != nullptr) *pointer = bytes.data();
    if (size != nullptr) *size = bytes.size();
  });
}
