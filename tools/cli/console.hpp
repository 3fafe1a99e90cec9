#pragma once

// Results go to standard output, and all else to standard error. Lines may quote a file, so their
// control characters are escaped.

#include <string_view>

namespace upsweep::cli {

void say(std::string_view line);
/// Lines that the program made itself, as they are.
void say_lines(std::string_view text);
/// From now on, `say` writes to standard error: a file is going to standard output.
void reserve_standard_output();
void note(std::string_view line);
/// On a terminal, a line that the next output replaces.
void progress(std::string_view line);
/// Throws if any of standard output could not be written.
void finish_output();

}  // namespace upsweep::cli
