#include "aws_settings.h"

#include <algorithm>
#include <array>
#include <map>

#include "nlptrain/core/strings.h"
#include "nlptrain/core/system.h"
#include "nlptrain/records/text_reader.h"

namespace nlptrain::remote {
namespace {

using Section = std::map<std::string, std::string>;

// Not a general INI parser: those refuse the nested settings that these files may have, and quote
// the line, which may hold a secret.
bool read_section(const fs::path& file, const std::string& title, Section& values) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return false;
  const std::string text = records::read_text(file);
  bool is_inside = false;
  bool is_found = false;
  for (const std::string_view whole_line : split(text, "\n")) {
    const std::string_view line = trim(whole_line);
    const std::size_t mark = line.find('=');
    if (line.starts_with('[')) {
      is_inside = trim(line.substr(1, line.find(']') - 1)) == title;
      is_found = is_found || is_inside;
    } else if (is_inside && mark != std::string_view::npos) {
      values[ascii_lowercase(trim(line.substr(0, mark)))] = trim(line.substr(mark + 1));
    }
  }
  return is_found;
}

std::string first_of(std::initializer_list<const char*> variables, const std::string& otherwise) {
  for (const char* name : variables) {
    if (const auto value = environment_variable(name)) return std::string(trim(*value));
  }
  return otherwise;
}

struct Profile {
  std::string name = first_of({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"}, "default");
  Section values;
  bool exists = false;

  Profile() {
    const fs::path folder = fs::path(environment_variable("HOME").value_or("/")) / ".aws";
    const fs::path config = first_of({"AWS_CONFIG_FILE"}, folder / "config");
    exists = read_section(config, "profile " + name, values);
    if (name == "default") read_section(config, name, values);
    const fs::path keys = first_of({"AWS_SHARED_CREDENTIALS_FILE"}, folder / "credentials");
    exists = read_section(keys, name, values) || exists || name == "default";
  }
};

void take_key_from(Profile& profile, AwsSettings& settings) {
  http::AwsSigning& signing = settings.signing;
  signing.key_id = profile.values["aws_access_key_id"];
  signing.secret = profile.values["aws_secret_access_key"];
  signing.session_token = profile.values["aws_session_token"];
  settings.key_origin = fmt::format("the AWS profile \"{}\"", profile.name);
  const bool is_indirect = std::ranges::any_of(
      std::array{"role_arn", "sso_session", "sso_start_url", "credential_process"},
      [&](const char* key) { return profile.values.contains(key); });
  if (!profile.exists) {
    settings.fault = settings.key_origin + " does not exist";
  } else if (is_indirect && signing.key_id.empty()) {
    settings.fault = settings.key_origin +
                     " has no key of its own; `aws configure export-credentials --format env` "
                     "gives one";
  }
}

}  // namespace

AwsSettings AwsSettings::from_environment() {
  Profile profile;
  AwsSettings settings;
  settings.endpoint = first_of({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "ENDPOINT_URL"},
                               profile.values["endpoint_url"]);
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  if (!settings.endpoint.empty() && settings.endpoint.find("://") == std::string::npos)
    settings.endpoint = "https://" + settings.endpoint;

  http::AwsSigning& signing = settings.signing;
  signing = {.region = first_of({"AWS_REGION", "AWS_DEFAULT_REGION"}, profile.values["region"]),
             .key_id = first_of({"AWS_ACCESS_KEY_ID"}, ""),
             .secret = first_of({"AWS_SECRET_ACCESS_KEY"}, ""),
             .session_token = first_of({"AWS_SESSION_TOKEN"}, "")};
  if (signing.region.empty()) signing.region = "us-east-1";
  settings.key_origin = "the AWS_* variables";
  if (signing.key_id.empty() && signing.secret.empty()) take_key_from(profile, settings);
  if (signing.key_id.empty() != signing.secret.empty()) {
    settings.fault = fmt::format("the {} is missing from {}",
                                 signing.secret.empty() ? "secret access key" : "access key ID",
                                 settings.key_origin);
  }
  return settings;
}

}  // namespace nlptrain::remote
