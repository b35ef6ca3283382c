// Fixture manifests, checkpoint indexes, .meta files and shapes.

#include "fixtures/problem.hpp"
#include "fuzz/fuzz.hpp"
#include "io/formats/formats.hpp"
#include "operations/stored/manifest.hpp"
#include "testing/testing.hpp"

void mxv::fuzz::try_input(std::string_view input) {
  static const testing::TempDir folder;
  may_refuse([&] { operations::parse_manifest(io::bytes_of(input)); });
  may_refuse([&] { io::open_tensor_file(folder.write("model.index.json", input)); });
  may_refuse([&] { io::parse_dump_meta(input); });
  may_refuse([&] { io::parse_dims(input); });
  may_refuse([&] { fixtures::parse_shape(input); });
}
