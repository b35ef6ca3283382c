#include "cli/parsing/shape_table.hpp"

#include <gmock/gmock.h>

#include "support/error.hpp"
#include "testing/testing.hpp"

namespace mxv::cli {
namespace {

using fixtures::Shape;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

ShapeTable read(const std::string& text) { return read_shape_table(testing::TempDir().write("shapes.csv", text)); }

TEST(ShapeTable, ReadsTheSameShapesHoweverTheyWereSaved) {
  std::string utf16 = "\xFF\xFE";
  std::string utf16_big = "\xFE\xFF";
  for (const char c : std::string_view("M\tN\tK\r\n4\t2880\t512\r\n16\t2112\t7168\r\n")) {
    utf16 += {c, '\0'};
    utf16_big += {'\0', c};
  }
  const std::string quoted =
      "\"M\",\"N\",\"K\",\"note\"\n\"4.0\",\"2880\",\"512\",\"two\nlines, "
      "\"\"quoted\"\"\"\nM,N,K\n# off\n16,2112,7.168E+03,\n";
  const std::string forms[] = {"cu_num,M,N,K,us\n256,4,2880,512,5.4\n256,16,2112,7168,8.5\n304,4,2880,512,6\n",
                               "name,M,N,K\n,rows,-,-\na,4,2880,512\nb,16,2112,7168\n",
                               "M, N, K\n4, 2880, 512\n16, 2112, 7168",
                               "\xEF\xBB\xBFk;n;m;us\r\n512;2880;4;5,4\r\n;;;\r\n7168;2112;16;8,5\r\n",
                               "sep=;\rTuned, \"by me\r\rM;N;K\r4;2880;512\r16;2112;7168,00\rExported today\r",
                               quoted,
                               "M,N,K\n4,2880,512,,\n16,2112,7168\xC2\xA0,\n",
                               ",M,N,K,\n0,4,2880,512,\n1,16,2112,7168,slow since v2\n",
                               "name,M,N,K,reduce\nmean,4,2880,512,sum\ntotal_proj,16,2112,7168,max\n",
                               utf16,
                               utf16_big};
  for (const std::string& form : forms) {
    EXPECT_THAT(read(form).shapes, ElementsAre(Shape{4, 2880, 512}, Shape{16, 2112, 7168})) << form;
  }
}

TEST(ShapeTable, NamesTheRowsThatAreNoLegalShape) {
  const ShapeTable table = read("M,N,K\n1,16,64\n1,16,96\n");
  EXPECT_EQ(table.shapes.size(), 1U);
  EXPECT_THAT(table.left_out, ElementsAre(HasSubstr("line 3: 1x16x96")));
}

TEST(ShapeTable, RefusesARowWithMoreCellsThanTheHeader) {
  for (const char* form : {"M,N,K\n1,128,64,256\n", "M;N;K\n1;128;64;;256\n", "M,N,K,,\n1,128,64,256,,\n",
                           "M,N,K,\n1,128,64,256\n", "M,N,K,name\n1,128,64,256,decode\n"}) {
    EXPECT_THAT([&] { read(form); }, ThrowsMessage<InputError>(HasSubstr("line 2: it has more cells than the header")))
        << form;
  }
}

TEST(ShapeTable, RefusesWhatItCannotBeSureOf) {
  const std::pair<const char*, const char*> forms[] = {
      {"M;N;K\n1;16.000;64\n", "line 2: N is '16.000'. Write each size as a whole number in plain digits"},
      {"M,N,K\n1,\"2,880\",64\n", "N is '2,880'"},
      {"M,N,K\n1,16,64\n#DIV/0!,16,64\n", "line 3: M is '#DIV/0!'"},
      {"name,M,N,K\na,1,16,64\nb,2,16,64\nTotal,3,32,128\n", "line 4: 'Total' marks a row of totals"},
      {"\xFF\xFEM", "as UTF-16"},
      {"M,N,K\n1,16,64\n1.5,16,64\n", "line 3: M is '1.5'"},
      {"M,N,K\n1,16\n", "K is ''"},
      {"M,N,K\n-1,16,64\n", "M is '-1'"},
      {"M,N,K,M\n1,16,64,2\n", "two columns are named M"},
      {"M,N,K\n1,16,\"64\n", "never closed"},
      {"1,16,64\n", "no row names the columns"},
      {"M,N,K\n", "no shape"}};
  for (const auto& form : forms)
    EXPECT_THAT([&] { read(form.first); }, ThrowsMessage<InputError>(HasSubstr(form.second)));
}

}  // namespace
}  // namespace mxv::cli
