// Shares numbered tasks among threads that live for one call, so a forked child has nothing to repair.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace tomak {

// Calls run(task, thread) for every task, in rising order of their start. The caller is thread 0,
// and calls `poll` between its tasks. If tasks throw, the lowest one's exception is passed on.
template <class Run>
void run_tasks(size_t tasks, size_t threads, const std::function<void()>& poll, Run run) {
    std::atomic<size_t> next = 0;
    std::mutex mutex;
    std::exception_ptr failure;
    size_t failed_task = tasks;
    auto work = [&](size_t thread) {
        for (size_t task; (task = next++) < tasks;) {
            try {
                if (thread == 0 && task > 0) poll();
                run(task, thread);
            } catch (...) {
                next = tasks;
                std::lock_guard lock(mutex);
                if (task < failed_task) failed_task = task, failure = std::current_exception();
            }
        }
    };
    std::vector<std::thread> helpers;
    helpers.reserve(threads ? threads - 1 : 0);
    try {
        while (helpers.size() + 1 < threads) helpers.emplace_back(work, helpers.size() + 1);
    } catch (const std::system_error&) {  // the threads that did start do the work
    }
    work(0);
    for (std::thread& helper : helpers) helper.join();
    if (failure) std::rethrow_exception(failure);
}

}  // namespace tomak
