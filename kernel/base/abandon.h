// Lets a task that may run for long give up once the call that it works for has failed or was interrupted.
#pragma once

#include <atomic>

namespace tomak {

struct Abandoned {};

// Set while a thread works on the tasks of a call.
inline thread_local const std::atomic<bool>* call_failed = nullptr;

inline void abandon_if_call_failed() {
    if (call_failed && *call_failed) throw Abandoned{};
}

}  // namespace tomak
