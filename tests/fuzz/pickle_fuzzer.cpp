// The pickle of a .pt file alone, since changing its length inside a zip file would only break the zip file.

#include "fuzz/fuzz.hpp"
#include "io/formats/formats.hpp"

void mxv::fuzz::try_input(std::string_view input) {
  std::vector<io::ZipMember> members{{"archive/data.pkl", io::bytes_of(input)}};
  for (char key = '0'; key <= '9'; ++key)
    members.push_back({std::string("archive/data/") + key, io::bytes_of(std::string(1024, key))});
  for (const io::TensorEntry& entry : io::read_torch_archive(members)) {
    if (io::element_count(entry.shape) <= 1 << 16) entry.load().dense_bytes();
  }
}
