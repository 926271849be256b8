// Shares numbered tasks among threads that are parked between calls.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "base/abandon.h"

namespace tomak {

// A thread's first exception allocates the runtime's state for it, and glibc aborts if that fails. So this is
// done while there is memory. False if there is none now.
inline bool prepare_to_throw() {
    void* volatile room = std::malloc(4096);
    if (!room) return false;
    std::free(room);
    [[maybe_unused]] volatile int in_flight = std::uncaught_exceptions();
    return true;
}

struct Helper;

// Other threads, each of which calls job(number) with its own number from 1 on, unless this object is destroyed first.
// There may be fewer than `count` of them.
class Helpers {
  public:
    Helpers(size_t count, const std::function<void(size_t)>& job);
    Helpers(const Helpers&) = delete;
    ~Helpers();  // waits for the jobs that have begun

    // Takes back the jobs that have not begun. False if another is still running after this time.
    bool finish_within(std::chrono::milliseconds time);

  private:
    std::vector<Helper*> helpers_;
};

// Calls run(task, thread) for every task, in rising order of their start. The caller is thread 0,
// and calls `poll` between its tasks and while it waits. If tasks throw, the lowest one's exception is passed on.
template <class Run>
void run_tasks(size_t tasks, size_t threads, const std::function<void()>& poll, Run run) {
    std::atomic<size_t> next = 0;
    std::mutex mutex;
    std::exception_ptr failure;
    size_t failed_task = tasks;
    std::atomic<bool> failed = false;
    auto fail = [&](size_t task) {
        next = tasks, failed = true;
        std::lock_guard lock(mutex);
        if (!failure || task < failed_task) failed_task = task, failure = std::current_exception();
    };
    auto work = [&](size_t thread) {
        const std::atomic<bool>* outer = std::exchange(call_failed, &failed);
        for (size_t task; (task = next++) < tasks;) {
            try {
                run(task, thread);
                if (thread == 0 && next < tasks) poll();  // it may wait for the GIL, so it holds no task meanwhile
            } catch (const Abandoned&) {
            } catch (...) {
                fail(task);
            }
        }
        call_failed = outer;
    };
    if (threads > 1) {
        std::function<void(size_t)> job = std::ref(work);
        Helpers helpers(threads - 1, job);
        work(0);
        try {
            while (!failed && !helpers.finish_within(std::chrono::milliseconds(50))) poll();
        } catch (...) {
            fail(tasks);
        }
    } else {
        work(0);
    }
    if (failure) std::rethrow_exception(failure);
}

}  // namespace tomak
