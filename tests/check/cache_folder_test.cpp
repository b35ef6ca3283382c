#include "toolchain/cache_folder.hpp"

#include <gtest/gtest.h>
#include <utime.h>

#include "testing/testing.hpp"

namespace mxv::toolchain {
namespace {

TEST(CacheFolder, LosesItsOldestBuildsAndNothingElse) {
  const testing::TempDir cache;
  const auto put = [&](const std::string& name, std::time_t hours_old) {
    create_directories((cache / name).parent_path());
    const utimbuf time{std::time(nullptr) - hours_old * 3600, std::time(nullptr) - hours_old * 3600};
    const auto file = cache.write(name, std::string(100'000, 'x'));
    for (const auto& path : {file, file.parent_path()}) utime(path.c_str(), &time);
    return file;
  };
  const auto newer = put("builds-1/a.so", 1);
  const auto older = put("objects/b/module.so", 2);
  const auto oldest = put("triton/functions/c/kernel.hsaco", 3);
  const auto environment = put("python-1/bin/python", 4);
  trim_cache(cache.path(), 250'000);
  EXPECT_TRUE(exists(newer) && exists(older) && !exists(oldest));
  const auto in_use = put("builds-1/d.so", 0);
  trim_cache(cache.path(), 0);
  EXPECT_TRUE(exists(in_use) && exists(environment) && !exists(newer) && !exists(older));
}

}  // namespace
}  // namespace mxv::toolchain
