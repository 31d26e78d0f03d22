#pragma once

#include <string>

/// Files that are installed with the program, made from its tables of commands and keys.
namespace nlptrain::describe {

std::string config_schema();
std::string man_page();
std::string bash_completion();
/// docs/configuration.md, which is committed so that it can be read without a build.
std::string key_reference();

}  // namespace nlptrain::describe
