#include <algorithm>
#include <utility>

#include "budget.h"
#include "expression_parser.h"
#include "nlptrain/core/error.h"

namespace nlptrain::text::jinja {
namespace {

class StatementParser : public ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  // Stops before the name of one of the `ends`, or with none at the template's end.
  Node body(const std::vector<std::string_view>& ends) {
    const Descent descent(nesting_, kMostNesting);
    Node statements = node(Syntax::kBody, "");
    while (peek().kind != Lexeme::Kind::kEnd) {
      if (peek().kind == Lexeme::Kind::kData) {
        adopt(statements, literal(next().text));
      } else if (accept("{{")) {
        adopt(statements, expressions());
        expect("}}");
      } else {
        expect("{%");
        if (std::ranges::any_of(ends, [&](std::string_view end) { return sees(end); }))
          return statements;
        adopt(statements, statement());
        expect("%}");
      }
    }
    if (!ends.empty()) refuse_next(ends.back());
    return statements;
  }

 private:
  Node statement() {
    const std::string tag = expect_name();
    if (tag == "if") return if_statement();
    if (tag == "for") return for_statement();
    if (tag == "set") return set_statement();
    if (tag == "macro") return macro_statement();
    if (tag == "generation") return node(Syntax::kGeneration, "", closed_block("endgeneration"));
    if (tag == "filter") return captured(filter_of(node(Syntax::kCapture, "")), "endfilter");
    if (tag == "break" || tag == "continue") {
      if (!is_in_loop_) throw InputError("{} is outside a loop", tag);
      return node(tag == "break" ? Syntax::kBreak : Syntax::kContinue, "");
    }
    if (tag.starts_with("end") || tag == "else" || tag == "elif")
      throw InputError("{} is out of place", tag);
    throw InputError("the tag {} is not supported", tag);
  }

  Node block(const std::vector<std::string_view>& ends) {
    accept(":");
    expect("%}");
    return body(ends);
  }

  Node scoped_block(const std::vector<std::string_view>& ends, bool is_loop) {
    const bool was_in_loop = std::exchange(is_in_loop_, is_loop);
    const bool was_at_top = std::exchange(is_at_top_, false);
    Node statements = block(ends);
    is_in_loop_ = was_in_loop;
    is_at_top_ = was_at_top;
    return statements;
  }

  Node closed_block(std::string_view end) {
    Node statements = scoped_block({end}, /*is_loop=*/false);
    next();
    return statements;
  }

  Node if_statement() {
    Node branches = node(Syntax::kIf, "");
    do {
      adopt(branches, expression());
      adopt(branches, block({"elif", "else", "endif"}));
    } while (accept("elif"));
    if (accept("else")) {
      adopt(branches, literal(true));
      adopt(branches, block({"endif"}));
    }
    next();
    return branches;
  }

  Node target() {
    const Descent descent(nesting_, kMostNesting);
    Node tuple = node(Syntax::kTuple, "");
    do {
      if (accept("(")) {
        adopt(tuple, target());
        expect(")");
      } else {
        adopt(tuple, node(Syntax::kName, expect_name()));
      }
    } while (accept(","));
    if (tuple.children.size() > 1) return tuple;
    return std::move(tuple.children.front());
  }

  Node for_statement() {
    Node loop = node(Syntax::kFor, "", target());
    expect("in");
    adopt(loop, disjunction());
    adopt(loop, accept("if") ? expression() : literal(true));
    if (sees("recursive")) throw InputError("a recursive loop is not supported");
    adopt(loop, scoped_block({"else", "endfor"}, /*is_loop=*/true));
    adopt(loop,
          accept("else") ? scoped_block({"endfor"}, /*is_loop=*/false) : node(Syntax::kBody, ""));
    next();
    return loop;
  }

  Node set_statement() {
    Node place = target();
    if (place.kind == Syntax::kName && accept("."))
      place = node(Syntax::kAttribute, expect_name(), std::move(place));
    return node(Syntax::kSet, "", std::move(place),
                accept("=") ? expressions() : captured(node(Syntax::kCapture, ""), "endset"));
  }

  // A block's filters are written before the text that they take.
  Node captured(Node value, std::string_view end) {
    while (accept("|")) value = filter_of(std::move(value));
    fill_capture(value, closed_block(end));
    return value;
  }

  static void fill_capture(Node& value, Node statements) {
    if (value.kind == Syntax::kCapture) {
      adopt(value, std::move(statements));
      return;
    }
    fill_capture(value.children.front(), std::move(statements));
    value.height = std::max(value.height, value.children.front().height + 1);
  }

  Node macro_statement() {
    // So a macro needs no closure.
    if (!is_at_top_) throw InputError("a macro within a loop or a block is not supported");
    Node macro = node(Syntax::kMacro, expect_name(), Node());
    expect("(");
    while (!accept(")")) {
      const std::string name = expect_name();
      adopt(macro, node(Syntax::kKeyword, name, accept("=") ? expression() : literal({})));
      if (!sees(")")) expect(",");
    }
    macro.children.front() = closed_block("endmacro");
    return macro;
  }

  bool is_in_loop_ = false;
  bool is_at_top_ = true;
};

}  // namespace

Node parse(std::string_view source) {
  StatementParser parser(source);
  try {
    return parser.body({});
  } catch (const InputError& error) {
    throw InputError("line {}: {}", parser.line(), error.what());
  }
}

}  // namespace nlptrain::text::jinja
