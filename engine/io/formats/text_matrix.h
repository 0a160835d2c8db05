#pragma once

#include "engine/io/codec.h"

namespace gibbs::io {

// Rows of numbers in UTF-8, as float64. Spaces, tabs, commas or semicolons separate them; with
// semicolons or tabs, a comma is a decimal mark. Blank lines, `#` and `%` comments, brackets and
// quotes are passed over, as are titles above the numbers. A `sep=` line names the separator.
Array ReadTextMatrix(std::string_view file);

}  // namespace gibbs::io
