#include "nlptrain/remote/sources.h"

#include <array>

#include "address.h"
#include "fetcher.h"
#include "nlptrain/comm/agreement.h"
#include "nlptrain/io/atomic_file.h"
#include "nlptrain/io/paths.h"

namespace nlptrain::remote {
namespace {

// What the root found, and the files of its tree that the other nodes need.
struct Finding {
  Fetched fetched;
  std::vector<std::string> names;
};

bool holds_on_all(const comm::Communicator& ranks, bool holds) {
  return comm::sum(ranks, holds ? 0 : 1) == 0;
}

// As bytes, since JSON would garble a name that is not UTF-8.
Finding find_on_root(const comm::Communicator& ranks, const std::function<Finding()>& find) {
  const Json sent = Json::from_cbor(comm::from_root(ranks, [&] {
    const auto [fetched, names] = find();
    std::string bytes;
    Json::to_cbor(Json::array({fetched.tree.native(), fetched.path.native(), fetched.glob,
                               fetched.revision, names}),
                  bytes);
    return bytes;
  }));
  return {{sent[0].get<std::string>(), sent[1].get<std::string>(), sent[2], sent[3]}, sent[4]};
}

std::string path_on_this_rank(const comm::Communicator& ranks, const Cache& cache,
                              const Finding& finding) {
  const Fetched& fetched = finding.fetched;
  const fs::path tree = finding.names.empty()
                            ? fetched.tree
                            : share_folder(ranks, cache, fetched.tree, finding.names);
  const fs::path path = fetched.path.empty() ? tree : tree / fetched.path;
  return fetched.glob.empty() ? path.native() : io::escape_glob(path.native()) + "/" + fetched.glob;
}

Wanted model_files(weights::ModelParts parts) {
  constexpr std::array kTags{"a model's config", "a tokenizer", "a model"};
  return {.tag = kTags.at(static_cast<std::size_t>(parts)),
          .select =
              [=](const Wanted::Names& names) { return weights::model_files_among(names, parts); },
          .guesses = weights::usual_model_files(),
          .decompresses = true};
}

}  // namespace

Sources::Sources(const Config& config, Readers readers)
    : fetcher_(std::make_unique<Fetcher>(config)), readers_(readers) {
  for (const fs::path& folder : config.private_folders) io::make_private_folder(folder);
}

Sources::~Sources() = default;

std::string Sources::data(const comm::Communicator& ranks, const std::string& address,
                          const Wanted& wanted) {
  const std::pair key(address, wanted.tag);
  if (address.empty()) return "";
  if (holds_on_all(ranks, known_.contains(key))) return known_[key];
  const Finding finding = find_on_root(ranks, [&] {
    Finding found{fetcher_->fetch(address, wanted), {}};
    if (found.fetched.tree.empty()) {
      refuse_bare_name(found.fetched.path, fetcher_->config());
    } else if (readers_ == Readers::kAnyRank) {
      found.names = io::files_below(found.fetched.tree);
    }
    return found;
  });
  revisions_[address] = finding.fetched.revision;
  return known_[key] = path_on_this_rank(ranks, fetcher_->cache(), finding);
}

fs::path Sources::model(const comm::Communicator& ranks, const std::string& name,
                        weights::ModelParts parts, const ModelVet& vet) {
  const Wanted wanted = model_files(parts);
  const std::pair key(name, wanted.tag);
  if (name.empty()) return {};
  if (holds_on_all(ranks, known_.contains(key))) return known_[key];
  const Finding finding = find_on_root(ranks, [&]() -> Finding {
    const Fetched fetched = fetcher_->fetch(name, wanted);
    if (!fetched.tree.empty()) return {fetched, io::files_below(fetched.tree)};
    const fs::path folder = locate_model(fetched.path, parts, hub_for(fetcher_->config()), vet);
    if (folder == fetched.path) return {fetched, {}};
    return {{.tree = folder, .revision = folder.filename()},
            wanted.select(io::files_below(folder))};
  });
  revisions_[name] = finding.fetched.revision;
  return known_[key] = path_on_this_rank(ranks, fetcher_->cache(), finding);
}

std::string Sources::revision_of(const std::string& name) const {
  const auto found = revisions_.find(name);
  if (found != revisions_.end()) return found->second;
  // A task may ask only for what is below a folder, as GLUE does.
  const auto below_it = revisions_.lower_bound(name + "/");
  return below_it != revisions_.end() && !Url::parse(name).scheme.empty() &&
                 below_it->first.starts_with(name + "/")
             ? below_it->second
             : "";
}

std::vector<fs::path> Sources::local_files(const std::string& address) const {
  const Address parsed = Address::parse(expand_name(address, fetcher_->config()));
  return parsed.is_remote() ? std::vector<fs::path>() : io::files_named_by(parsed.location.path);
}

}  // namespace nlptrain::remote
