#include "nlptrain/remote/url.h"

#include <gmock/gmock.h>

namespace nlptrain::remote {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(Url, IsCutIntoPartsThatJoinAgain) {
  const std::string text = "https://me:word@host:8443/a/b%20c.zip?x=1&y=2#sha1=0";
  const Url url = Url::parse(text);
  EXPECT_EQ(std::tuple(url.scheme, url.user, url.host, url.path, url.query, url.fragment),
            std::tuple("https", "me:word", "host:8443", "/a/b%20c.zip", "x=1&y=2", "sha1=0"));
  EXPECT_EQ(url.text(), text);
  EXPECT_EQ(Url::parse("S3://bucket/part-?.csv").path, "/part-?.csv");
}

TEST(Url, KeepsWhatPeopleWriteAsItIs) {
  for (const char* text :
       {"s3://bucket/my texts/100%/[a-c]*?.txt", "http://[::1]:80/é b?q=[1]|?#a#b",
        "https://me@site:p%40@host", "hf://datasets/a/b@v1//c", "s3://"})
    EXPECT_EQ(Url::parse(text).text(), text);
  EXPECT_EQ(without_secrets("https://me@site:hush@host/a@b"), "https://host/a@b");
  EXPECT_EQ(without_secrets("s3://id:hu/sh@bucket/key"), "s3://bucket/key");
  EXPECT_EQ(Url::parse("s3://id:hu/sh").host, "id:hu/sh");
}

TEST(Url, APathIsNotOne) {
  for (const char* path : {"data/a.csv", "/a/b://c", "12:30 #1?.txt", "", "://"}) {
    EXPECT_EQ(Url::parse(path).scheme, "") << path;
    EXPECT_EQ(Url::parse(path).path, path);
    EXPECT_EQ(without_secrets(path), path);
  }
}

TEST(Url, SecretsAreLeftOutAtAnyDepth) {
  const std::string url =
      "https://me:hush1@host/a.csv?X-Amz-Signature=hush2&token=hush3&sig=hush4&version=7";
  EXPECT_THAT(to_line(without_any_secrets({{"data", {{"train", Json::array({url})}}}})),
              AllOf(Not(HasSubstr("hush")), HasSubstr("host/a.csv"), HasSubstr("version=7")));
}

TEST(Url, SigningAgainKeepsTheIdentity) {
  const auto identity = [](const char* query) {
    return without_signature(std::string("https://host/a?") + query);
  };
  EXPECT_EQ(identity("id=1&X-Amz-Date=1&X-Amz-Signature=a"),
            identity("id=1&X-Amz-Date=2&X-Amz-Signature=b"));
  EXPECT_NE(identity("id=1"), identity("id=2"));
}

TEST(Url, PercentCodingGoesBothWays) {
  EXPECT_EQ(percent_encode("a b/é+%~", "/"), "a%20b/%C3%A9%2B%25~");
  EXPECT_EQ(percent_decode("a%20b/%c3%A9+%25"), "a b/é+%");
  EXPECT_EQ(percent_decode("100% %zz %4"), "100% %zz %4");
}

}  // namespace
}  // namespace nlptrain::remote
