#pragma once

#include <string_view>

#include "base/result.h"
#include "exporters/exporter.h"

namespace opline::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kGateFailed = 1;
inline constexpr int kBadInput = 2;
inline constexpr int kRuntimeFailed = 3;
inline constexpr int kGateUndecided = 4;
inline constexpr int kInterrupted = 130;
// `record` passes on the program's status, so its own are those of env(1).
inline constexpr int kRecordFailed = 125;
inline constexpr int kCannotExecute = 126;
inline constexpr int kNotFound = 127;

Screen DetectScreen(int fd);

// These write one line to standard error, whatever the text holds.
void Say(std::string_view text);
void Warn(std::string_view text);
// Returns the exit status for the error.
int Fail(const Error& error);

}  // namespace opline::cli
