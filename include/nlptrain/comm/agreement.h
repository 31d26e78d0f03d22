#pragma once

#include <functional>
#include <string>

#include "nlptrain/comm/communicator.h"
#include "nlptrain/core/json.h"

/// Collectives that keep the ranks on the same path, through failures too.
namespace nlptrain::comm {

/// The text that rank `source` passed.
std::string broadcast_text(const Communicator& ranks, std::string text, int source = 0);

/// The sum over ranks, with the same bits on each.
double sum(const Communicator& ranks, double value);
double largest(const Communicator& ranks, double value);

/// Runs `work` on every rank. If it throws on any, all throw the error of the lowest such rank.
/// `work` must not communicate.
void on_all(const Communicator& ranks, const std::function<void()>& work);

/// Runs `work` on the root while the others wait. If it throws, all throw.
void on_root(const Communicator& ranks, const std::function<void()>& work);

/// Like `on_root`, and gives every rank the result.
std::string from_root(const Communicator& ranks, const std::function<std::string()>& work);
Json json_from_root(const Communicator& ranks, const std::function<Json()>& work);

/// Makes all ranks run `follow` with a number from 0.
using Summons = std::function<void(std::int64_t)>;

/// For work on the root that needs the other ranks now and then. If `lead` throws, all throw.
/// `follow` may communicate, and must not throw on the other ranks.
void led_by_root(const Communicator& ranks, const std::function<void(const Summons&)>& lead,
                 const std::function<void(std::int64_t)>& follow);

}  // namespace nlptrain::comm
