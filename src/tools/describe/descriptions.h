#pragma once

#include <string>

/// Files that are installed with the program, made from its tables of commands and keys.
namespace nlptrain::describe {

std::string config_schema();
std::string man_page();
std::string bash_completion();

}  // namespace nlptrain::describe
