// tests/parity/test_chat_templates.py compares the whole language with Jinja itself.

#include "nlptrain/text/jinja.h"

#include <gmock/gmock.h>

#include "support/scratch.h"

namespace nlptrain::text::jinja {
namespace {

std::string rendered(const std::string& source) {
  return Template(source).render({{"items", {1, "é"}}}, std::chrono::year(2025) / 1 / 31).text;
}

std::string times(int count, const std::string& part) {
  std::string text;
  while (count-- > 0) text += part;
  return text;
}

void expect_refusals(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& one : cases)
    EXPECT_THAT(testing::message_of([&] { rendered(one.first); }),
                ::testing::HasSubstr(one.second));
}

TEST(Jinja, DropsTheWhiteSpaceRoundBlocksAndTheLastNewline) {
  EXPECT_EQ(rendered("  {% for i in items %}\r\n  {{ i }}\r\n  {% endfor %}\r\n.\r\n"),
            "  1\n  é\n.");
}

TEST(Jinja, PrintsAsPythonDoesAndKnowsOnlyTheGivenDate) {
  EXPECT_EQ(rendered("{{ items }} {{ items | tojson }} {{ none }} {{ strftime_now('%d %b %Y') }}"),
            "[1, 'é'] [1, \"é\"] None 31 Jan 2025");
}

TEST(Jinja, NamesWhatItLacksAndTheLine) {
  expect_refusals({{"\n{% include 'x' %}", "line 2: the tag include is not supported"},
                   {"\n\n{{ 1 | wordwrap }}", "line 3: the filter wordwrap is not supported"},
                   {"{{ 1 is escaped }}", "the test escaped is not"},
                   {"{{ lipsum() }}", "the function lipsum is not"},
                   {"{{ 'a'.zfill(3) }}", "the string method zfill is not"},
                   {"{{ items.append(3) }}", "the method append of a list is not"},
                   {"{{ '%s' % 1 }}", "formatting with % is not"},
                   {"{{ strftime_now('%Z') }}", "the date code \"%Z\" is not"},
                   {"{{ 'a' + missing }}", "missing is undefined"},
                   {"{% if items %}", "expected endif, got the end"},
                   {"{{ raise_exception('No ' ~ 1) }}", "it says \"No 1\""}});
}

TEST(Jinja, BoundsTimeMemoryAndDepth) {
  const auto growing = [](const std::string& step, const std::string& count) {
    return "{% set n = namespace(v='a') %}{% for i in range(" + count + ") %}{% set n.v = " + step +
           " %}{% endfor %}";
  };
  expect_refusals(
      {{"{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}",
        "too much time"},
       {"{{ 'ab' * 9999999999999 }}", "too much time or memory"},
       {growing("n.v + n.v", "99"), "too much time or memory"},
       {growing("[n.v, n.v, 'a' * 99999]", "99") + "{{ n.v == n.v }}", "too much time or memory"},
       {growing("[n.v]", "999"), "nests more than"},
       {"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nests more than"},
       {"{{ " + times(9999, "(") + " }}", "nests more than"},
       {"{{ 1" + times(9999, "+1") + " }}", "nests more than"},
       {times(9999, "{% if 1 %}"), "nests more than"},
       {"{{ 9 ** 99 }}", "more than 64 bits"}});
}

}  // namespace
}  // namespace nlptrain::text::jinja
