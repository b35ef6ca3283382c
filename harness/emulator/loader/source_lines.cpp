#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ObjectFile.h>

#include "emulator/loader/disassembler.hpp"
#include "emulator/loader/llvm_support.hpp"

namespace mxv::emulator::loader {
namespace {

class SourceLines {
 public:
  explicit SourceLines(std::span<const std::byte> file) : file_(file) {}

  /// The inline stack, innermost first, without HIP's own headers.
  std::vector<SourceLocation> at(uint64_t offset) {
    if (!opened_) open();
    std::vector<SourceLocation> lines;
    if (!dwarf_) return lines;
    const llvm::DILineInfoSpecifier detail(llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath,
                                           llvm::DINameKind::None);
    const llvm::DIInliningInfo frames =
        dwarf_->getInliningInfoForAddress({offset, llvm::object::SectionedAddress::UndefSection}, detail);
    for (uint32_t depth = 0; depth < frames.getNumberOfFrames(); ++depth) {
      const llvm::DILineInfo& frame = frames.getFrame(depth);
      const llvm::StringRef path = frame.FileName;
      if (frame.Line == 0 || path.contains("/include/hip/") || path.contains("/lib/clang/") ||
          path.contains("/include/c++/"))
        continue;
      lines.push_back({frame.FileName, frame.Line, "called from"});
    }
    return lines;
  }

 private:
  // Damaged debug information costs the line numbers and nothing else.
  void open() {
    opened_ = true;
    const auto ignore = [](llvm::Error error) { llvm::consumeError(std::move(error)); };
    auto object = llvm::object::ObjectFile::createELFObjectFile({as_text(file_), ""});
    if (!object) return ignore(object.takeError());
    object_ = std::move(*object);
    dwarf_ = llvm::DWARFContext::create(*object_, llvm::DWARFContext::ProcessDebugRelocations::Ignore, nullptr, "",
                                        ignore, ignore);
  }

  std::span<const std::byte> file_;
  bool opened_ = false;
  std::unique_ptr<llvm::object::ObjectFile> object_;
  std::unique_ptr<llvm::DWARFContext> dwarf_;
};

}  // namespace

Program::SourceLookup source_lookup(std::span<const std::byte> file) {
  return [lines = std::make_shared<SourceLines>(file)](uint64_t offset) { return lines->at(offset); };
}

}  // namespace mxv::emulator::loader
