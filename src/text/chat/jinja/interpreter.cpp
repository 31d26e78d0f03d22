#include <span>

#include "budget.h"
#include "filters.h"
#include "functions.h"
#include "nlptrain/core/error.h"
#include "nlptrain/core/unicode.h"
#include "nlptrain/text/jinja.h"
#include "operators.h"
#include "printing.h"
#include "syntax.h"

namespace nlptrain::text::jinja {
namespace {

constexpr std::size_t kLongestSource = 1U << 20U;
constexpr int kMostRecursion = 500;

struct Scope {
  const Scope* outer = nullptr;
  Variables variables;
};

enum class Flow : std::uint8_t { kOnward, kBreak, kContinue };

class Interpreter {
 public:
  explicit Interpreter(std::chrono::sys_days today) : functions_(today) {}

  Rendering render(const Node& root, const Json& variables) {
    Budget budget;
    for (const auto& [name, value] : variables.items()) top_.variables[name] = Value::of(value);
    budget.allow_for_input();
    try {
      run(root, top_);
    } catch (const InputError& error) {
      throw InputError("line {}: {}", line_, error.what());
    }
    return std::move(output_);
  }

 private:
  Flow run(const Node& statement, Scope& scope) {
    const Descent descent(depth_, kMostRecursion);
    Budget::step();
    const std::vector<Node>& parts = statement.children;
    switch (statement.kind) {
      case Syntax::kBody:
        for (const Node& part : parts) {
          if (const Flow flow = run(part, scope); flow != Flow::kOnward) return flow;
        }
        break;
      case Syntax::kIf:
        for (std::size_t i = 0; i < parts.size(); i += 2) {
          if (evaluate(parts[i], scope).is_true()) return run(parts[i + 1], scope);
        }
        break;
      case Syntax::kFor:
        run_loop(parts, scope);
        break;
      case Syntax::kSet:
        assign(parts[0], evaluate(parts[1], scope), scope);
        break;
      case Syntax::kMacro:
        scope.variables[statement.name] = Value(&statement);
        break;
      case Syntax::kGeneration: {
        const std::size_t begin = output_.text.size();
        run_within(parts[0], scope);
        output_.generated.push_back({begin, output_.text.size()});
        break;
      }
      case Syntax::kBreak:
        return Flow::kBreak;
      case Syntax::kContinue:
        return Flow::kContinue;
      default:
        output_.text += to_text(evaluate(statement, scope));
    }
    return Flow::kOnward;
  }

  void run_within(const Node& body, const Scope& outer) {
    Scope inner{&outer};
    run(body, inner);
  }

  void run_loop(const std::vector<Node>& parts, const Scope& outer) {
    Values kept;
    for (const Value& item : evaluate(parts[1], outer).items()) {
      Scope inner{&outer};
      assign(parts[0], item, inner);
      if (evaluate(parts[2], inner).is_true()) kept.push_back(item);
    }
    // Jinja runs the `else` unless some iteration reached the end of the body.
    bool has_completed = false;
    for (Loop loop{kept}; loop.index < std::ssize(kept); ++loop.index) {
      Scope inner{&outer, {{"loop", loop}}};
      assign(parts[0], kept[loop.index], inner);
      const Flow flow = run(parts[3], inner);
      if (flow == Flow::kBreak) break;
      has_completed = has_completed || flow == Flow::kOnward;
    }
    if (!has_completed) run_within(parts[4], outer);
  }

  void assign(const Node& target, const Value& value, Scope& scope) {
    Budget::step(2);
    if (target.kind == Syntax::kName) {
      scope.variables[target.name] = value;
    } else if (target.kind == Syntax::kAttribute) {
      const Value owner = evaluate(target.children[0], scope);
      if (!owner.get<Variables*>()) owner.refuse("a namespace");
      (**owner.get<Variables*>())[target.name] = value;
    } else {
      const Values items = value.items();
      if (items.size() != target.children.size())
        throw InputError("expected {} values to unpack, got {}", target.children.size(),
                         items.size());
      for (std::size_t i = 0; i < items.size(); ++i) assign(target.children[i], items[i], scope);
    }
  }

  Value capture(const Node& body, const Scope& scope) {
    Rendering outer = std::exchange(output_, {});
    run_within(body, scope);
    return std::exchange(output_, std::move(outer)).text;
  }

  static Value look_up(const std::string& name, const Scope& innermost) {
    for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
      Budget::spend(16);
      if (const auto found = scope->variables.find(name); found != scope->variables.end())
        return found->second;
    }
    return Functions::has(name) ? Value(Value::Builtin{name}) : Value(Value::Undefined{name});
  }

  Value evaluate(const Node& node, const Scope& scope) {
    const Descent descent(depth_, kMostRecursion);
    Budget::step();
    line_ = node.line;
    const auto part = [&](std::size_t index) { return evaluate(node.children[index], scope); };
    switch (node.kind) {
      case Syntax::kLiteral:
        return node.literal;
      case Syntax::kName:
        return look_up(node.name, scope);
      case Syntax::kAttribute:
        return attribute_of(part(0), node.name);
      case Syntax::kNot:
        return !part(0).is_true();
      case Syntax::kAnd:
      case Syntax::kOr: {
        const Value first = part(0);
        return first.is_true() == (node.kind == Syntax::kOr) ? first : part(1);
      }
      case Syntax::kConditional:
        return part(part(0).is_true() ? 1 : 2);
      case Syntax::kComparison:
        return holds(node, scope);
      case Syntax::kCapture:
        return capture(node.children[0], scope);
      case Syntax::kCall:
        return call(node, scope);
      case Syntax::kFilter:
      case Syntax::kTest: {
        const Value value = part(0);
        const Arguments arguments = arguments_of(node, scope);
        return node.kind == Syntax::kTest ? apply_test(node.name, value, arguments)
                                          : apply_filter(node.name, value, arguments);
      }
      default:
        return combine(node, scope);
    }
  }

  // For the kinds that need the values of all their children.
  Value combine(const Node& node, const Scope& scope) {
    Values parts;
    parts.reserve(node.children.size());
    for (const Node& child : node.children) parts.push_back(evaluate(child, scope));
    if (node.kind == Syntax::kArithmetic) return calculate(node.name, parts[0], parts[1]);
    if (node.kind == Syntax::kItem) return item_of(parts[0], parts[1]);
    if (node.kind == Syntax::kSlice) return slice_of(parts[0], parts[1], parts[2], parts[3]);
    if (node.kind != Syntax::kDict)
      return {std::move(parts), node.kind == Syntax::kList ? Form::kList : Form::kTuple};
    Entries entries;
    for (std::size_t i = 0; i < parts.size(); i += 2) set_entry(entries, parts[i], parts[i + 1]);
    return entries;
  }

  bool holds(const Node& chain, const Scope& scope) {
    Value left = evaluate(chain.children[0], scope);
    for (const Node& link : std::span(chain.children).subspan(1)) {
      Value right = evaluate(link.children[0], scope);
      if (!compare(link.name, left, right)) return false;
      left = std::move(right);
    }
    return true;
  }

  Arguments arguments_of(const Node& node, const Scope& scope) {
    Arguments arguments;
    for (const Node& argument : std::span(node.children).subspan(1)) {
      if (argument.kind == Syntax::kKeyword) {
        arguments.named.emplace_back(argument.name, evaluate(argument.children[0], scope));
      } else {
        arguments.positional.push_back(evaluate(argument, scope));
      }
    }
    return arguments;
  }

  Value call(const Node& node, const Scope& scope) {
    const Node& callee = node.children[0];
    const bool is_method = callee.kind == Syntax::kAttribute;
    const Value value = evaluate(is_method ? callee.children[0] : callee, scope);
    const Arguments arguments = arguments_of(node, scope);
    if (is_method) return call_method(value, callee.name, arguments);
    if (const auto* macro = value.get<const Node*>()) return call_macro(**macro, arguments);
    if (const auto* builtin = value.get<Value::Builtin>())
      return functions_.call(builtin->name, arguments);
    if (callee.kind == Syntax::kName && !value.is_defined())
      throw InputError("the function {} is not supported", callee.name);
    value.refuse("a function");
  }

  Value call_macro(const Node& macro, const Arguments& arguments) {
    const auto parameters = std::span(macro.children).subspan(1);
    std::vector<std::string_view> names;
    for (const Node& parameter : parameters) names.emplace_back(parameter.name);
    const Values given = arguments.bind(names);
    Scope scope{&top_};
    for (std::size_t i = 0; i < given.size(); ++i) {
      const bool is_passed = i < arguments.positional.size() ||
                             std::ranges::count(arguments.named, names[i],
                                                &std::pair<std::string_view, Value>::first) > 0;
      scope.variables[parameters[i].name] =
          is_passed ? given[i] : evaluate(parameters[i].children[0], scope);
    }
    return capture(macro.children[0], scope);
  }

  Functions functions_;
  Scope top_;
  Rendering output_;
  int depth_ = 0;
  int line_ = 1;
};

}  // namespace

Template::Template(std::string_view source) {
  if (source.size() > kLongestSource) throw InputError("it is longer than 1 MiB");
  if (!is_utf8(source)) throw InputError("it is not UTF-8");
  root_ = std::make_shared<const Node>(parse(source));
}

Rendering Template::render(const Json& variables, std::chrono::sys_days today) const {
  return Interpreter(today).render(*root_, variables);
}

}  // namespace nlptrain::text::jinja
