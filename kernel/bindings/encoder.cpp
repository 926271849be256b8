#include "../batch.h"
#include "convert.h"
#include "pool.h"

namespace tomak::bindings {
namespace {

using namespace nb::literals;

void learn_words(PooledEncoder& self, size_t threads) {
    self.set_budgets();
    WithoutGil released;
    learn_common_words(self.encoder, threads);
}

// A tuple keeps its strings alive, whatever other threads do meanwhile.
Rows encode_many(PooledEncoder& self, nb::tuple strings, nb::callable count_threads, int detail,
                 std::optional<size_t> longest, bool keep_ids, std::vector<u32> before, std::vector<u32> after,
                 u64 seed, bool continued) {
    require(detail >= 0 && detail <= int(Detail::kSpelledTrace), "there is no such level of detail");
    std::vector<Text> texts;
    texts.reserve(strings.size());
    size_t chars = 0;
    for (nb::handle string : strings) chars += texts.emplace_back(to_text(string)).size;
    if (continued && !texts.empty()) texts[0].continued = true;
    size_t threads = threads_worth_starting(texts);
    if (threads > 1) threads = std::clamp<size_t>(nb::cast<size_t>(call(count_threads)), 1, threads);

    std::vector<Loan> loans;
    std::vector<Worker*> workers;
    while (workers.size() < threads) workers.push_back(&*loans.emplace_back(self));
    BatchOptions options{Detail(detail),    longest.value_or(SIZE_MAX), keep_ids,
                         std::move(before), std::move(after),           seed};
    std::optional<WithoutGil> released;
    if (chars >= kWorthReleasing || threads > 1) released.emplace();
    return encode_batch(self.encoder, texts, options, workers, signal_poller());
}

}  // namespace

void bind_encoder(nb::module_& module) {
    module.def("set_cache_budget", [](size_t bytes) { cache_budget = std::min<size_t>(bytes, size_t{1} << 33); });

    nb::class_<Cutter>(module, "Cutter")
        .def("__init__", [](Cutter* self, CodeTable pairs, nb::bytes kinds, nb::bytes around) {
            auto view = [](nb::bytes& bytes) { return std::span(static_cast<const u8*>(bytes.data()), bytes.size()); };
            new (self) Cutter(std::move(pairs), view(kinds), view(around));
        });
    nb::class_<PooledEncoder>(module, "Encoder")
        .def(
            "__init__",
            [](PooledEncoder* self, std::shared_ptr<const AddedTokens> raw_tokens, std::vector<steps::StepPtr> steps,
               ModelPtr model, Cutter cutter, bool cuts_part_words, bool repeatable) {
                for (const auto& step : steps) require(step != nullptr, "a step is missing");
                new (self) PooledEncoder{Encoder({std::move(raw_tokens), std::move(steps), std::move(model),
                                                  std::move(cutter), cuts_part_words, repeatable}),
                                         {}};
            },
            "raw_tokens"_a.none(), "steps"_a, "model"_a, "cutter"_a, "cuts_part_words"_a, "repeatable"_a)
        .def("learn_common_words", &learn_words)
        .def("encode_many", &encode_many, "texts"_a, "count_threads"_a, "detail"_a, "longest"_a.none(), "keep_ids"_a,
             "before"_a, "after"_a, "seed"_a, "continued"_a)
        .def("next_break",
             [](PooledEncoder& self, nb::str text, size_t at) { return self.encoder.next_break(to_text(text), at); });
}

}  // namespace tomak::bindings
