// Giving up and taking the GIL, in ways that are safe on a daemon thread while Python exits. On free-threaded
// Python the same calls detach and attach the thread, and `BriefMutex` guards what the GIL otherwise does.
#pragma once

#include <Python.h>

#include <chrono>
#include <mutex>
#include <thread>

#if defined(__GLIBCXX__)
#include <cxxabi.h>
#endif

namespace tomak::bindings {

#if defined(Py_GIL_DISABLED)
constexpr bool kHasGil = false;

// For an attached thread that runs no Python meanwhile. A fork waits for such threads, so it never finds this locked.
// A PyMutex would not do: it can be handed to a waiter that is detached, and that the child lacks.
using BriefMutex = std::mutex;
#else
constexpr bool kHasGil = true;

struct BriefMutex {
    void lock() {}
    void unlock() {}
};
#endif

[[noreturn]] inline void sleep_until_exit() {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

// For a call that may wait for the GIL. As it exits, Python before 3.14 ends such a thread, and glibc does that
// by unwinding it: through destructors that need the GIL, and into an abort at the first `noexcept`.
template <class Call>
auto in_python(Call call) {
#if defined(__GLIBCXX__)
    try {
        return call();
    } catch (abi::__forced_unwind&) {
        sleep_until_exit();
    }
#else
    return call();
#endif
}

class WithoutGil {
  public:
    WithoutGil() : state_(PyEval_SaveThread()) {}
    WithoutGil(const WithoutGil&) = delete;
    ~WithoutGil() {
        in_python([&] { PyEval_RestoreThread(state_); });
    }

  private:
    PyThreadState* state_;
};

class WithGil {
  public:
    WithGil() {
        if (!Py_IsInitialized() && !PyGILState_GetThisThreadState()) sleep_until_exit();
        state_ = in_python(PyGILState_Ensure);
    }
    WithGil(const WithGil&) = delete;
    ~WithGil() { PyGILState_Release(state_); }

  private:
    PyGILState_STATE state_;
};

}  // namespace tomak::bindings
