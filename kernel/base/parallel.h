// Shares numbered tasks among threads that live for one call, so a forked child has nothing to repair.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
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
                if (thread == 0 && task > 0) poll();
                run(task, thread);
            } catch (const Abandoned&) {
            } catch (...) {
                fail(task);
            }
        }
        call_failed = outer;
    };
    std::condition_variable helper_finished;
    size_t finished = 0;
    std::vector<std::thread> helpers;
    helpers.reserve(threads ? threads - 1 : 0);
    try {
        while (helpers.size() + 1 < threads)
            helpers.emplace_back([&, thread = helpers.size() + 1] {
                if (prepare_to_throw()) work(thread);
                std::lock_guard lock(mutex);
                ++finished;
                helper_finished.notify_one();
            });
    } catch (const std::exception&) {  // the threads that did start do the work
    }
    work(0);
    auto all_finish_soon = [&] {
        std::unique_lock lock(mutex);
        return helper_finished.wait_for(lock, std::chrono::milliseconds(50),
                                        [&] { return finished == helpers.size(); });
    };
    try {
        while (!helpers.empty() && !failed && !all_finish_soon()) poll();
    } catch (...) {
        fail(tasks);
    }
    for (std::thread& helper : helpers) helper.join();
    if (failure) std::rethrow_exception(failure);
}

}  // namespace tomak
