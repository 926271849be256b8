#include "base/parallel.h"

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <thread>

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace tomak {

struct Helper {
    std::mutex mutex;
    std::condition_variable changed;
    std::function<void()> job;  // empty while the helper is parked
    bool started = false, dismissed = false;
    std::thread thread;

    void serve() {
        bool may_throw = prepare_to_throw();
        for (std::unique_lock lock(mutex);;) {
            changed.wait(lock, [&] { return job || dismissed; });
            if (dismissed) return;
            started = true;
            lock.unlock();
            if (may_throw || (may_throw = prepare_to_throw())) job();
            lock.lock();
            job = nullptr, started = false;
            changed.notify_all();
        }
    }
    void dismiss() {
        {
            std::lock_guard lock(mutex);
            dismissed = true;
        }
        changed.notify_all();
        thread.join();
    }
};

namespace {

// Never destroyed: parked threads may outlive `main`.
struct Parking {
    std::mutex mutex;
    std::vector<Helper*> parked;
}& parking = *new Parking;

#if !defined(_WIN32)
// Parked threads end before a fork. The child then has nothing to repair, and Python has no threads to warn of.
[[maybe_unused]] const int kForkHandlers = pthread_atfork(
    [] {
        parking.mutex.lock();
        for (Helper* helper : std::exchange(parking.parked, {})) helper->dismiss(), delete helper;
    },
    [] { parking.mutex.unlock(); }, [] { parking.mutex.unlock(); });
#endif

Helper* find_helper() {
    if (std::lock_guard lock(parking.mutex); !parking.parked.empty()) {
        Helper* helper = parking.parked.back();
        parking.parked.pop_back();
        return helper;
    }
    auto helper = std::make_unique<Helper>();
    helper->thread = std::thread(&Helper::serve, helper.get());
    return helper.release();
}

}  // namespace

Helpers::Helpers(size_t count, const std::function<void(size_t)>& job) {
    try {
        helpers_.reserve(count);
        while (helpers_.size() < count) {
            Helper* helper = helpers_.emplace_back(find_helper());
            {
                std::lock_guard lock(helper->mutex);
                helper->job = [&job, number = helpers_.size()] { job(number); };
            }
            helper->changed.notify_all();
        }
    } catch (const std::exception&) {  // the threads that did start do the work
    }
}

bool Helpers::finish_within(std::chrono::milliseconds time) {
    return std::ranges::all_of(helpers_, [&](Helper* helper) {
        std::unique_lock lock(helper->mutex);
        if (!helper->started) helper->job = nullptr;
        return helper->changed.wait_for(lock, time, [&] { return !helper->job; });
    });
}

Helpers::~Helpers() {
    for (Helper* helper : helpers_) {
        {
            std::unique_lock lock(helper->mutex);
            if (!helper->started)
                helper->job = nullptr;  // the work is done, so there is no need to wait for it to wake
            helper->changed.wait(lock, [&] { return !helper->job; });
        }
        try {
            std::lock_guard lock(parking.mutex);
            parking.parked.push_back(helper);
        } catch (const std::bad_alloc&) {
            helper->dismiss(), delete helper;
        }
    }
}

}  // namespace tomak
