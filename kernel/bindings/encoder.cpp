#include "bindings/convert.h"
#include "bindings/pool.h"
#include "encode/batch.h"

namespace tomak::bindings {
namespace {

using namespace nb::literals;

void learn_words(PooledEncoder& self, size_t threads) {
    self.set_budgets();
    WithoutGil released;
    learn_common_words(self.encoder, threads);
}

using Spans = std::vector<std::pair<u32, u32>>;

std::vector<Span> to_spans(const Spans& given) {
    std::vector<Span> spans;
    for (auto [begin, end] : given) {
        require(begin < end && (spans.empty() || spans.back().end <= begin), "guarded spans must be in order");
        spans.push_back({begin, end});
    }
    return spans;
}

// A tuple keeps its strings alive, whatever other threads do meanwhile.
Rows encode(PooledEncoder& self, nb::tuple strings, nb::callable count_threads, Detail detail,
            std::optional<size_t> enough, bool keep_ids, std::vector<u32> before, std::vector<u32> after, u64 seed,
            bool continued, const std::vector<Spans>& guarded) {
    require(guarded.empty() || guarded.size() == strings.size(), "each text needs its guarded spans");
    std::vector<Text> texts;
    texts.reserve(strings.size());
    size_t chars = 0;
    for (nb::handle string : strings) chars += texts.emplace_back(to_text(string)).size;
    std::vector<std::vector<Span>> spans;
    for (const Spans& each : guarded) spans.push_back(to_spans(each));
    for (size_t row = 0; row < spans.size(); ++row) texts[row].guard.spans = spans[row].empty() ? nullptr : &spans[row];
    if (continued && !texts.empty()) texts[0].continued = true;
    size_t threads = threads_worth_starting(texts);
    if (threads > 1) threads = std::clamp<size_t>(nb::cast<size_t>(call(count_threads)), 1, threads);

    std::vector<Loan> loans;
    std::vector<Worker*> workers;
    while (workers.size() < threads) workers.push_back(&*loans.emplace_back(self));
    BatchOptions options{detail, enough.value_or(SIZE_MAX), keep_ids, std::move(before), std::move(after), seed};
    std::optional<WithoutGil> released;
    if (chars >= kWorthReleasing || threads > 1) released.emplace();
    return encode_batch(self.encoder, texts, options, workers, signal_poller());
}

}  // namespace

void bind_encoder(nb::module_& module) {
    nb::class_<Cutter>(module, "Cutter")
        .def("__init__", [](Cutter* self, CodeTable pairs, nb::bytes kinds, nb::bytes context) {
            auto view = [](nb::bytes& bytes) { return std::span(static_cast<const u8*>(bytes.data()), bytes.size()); };
            new (self) Cutter(std::move(pairs), view(kinds), view(context));
        });
    nb::class_<PooledEncoder>(module, "Encoder")
        .def(
            "__init__",
            [](PooledEncoder* self, std::shared_ptr<const AddedTokens> raw_tokens, std::vector<steps::StepPtr> steps,
               ModelPtr model, Cutter cutter, bool cuts_part_words, bool repeatable, size_t cache_budget) {
                for (const auto& step : steps) require(step != nullptr, "a step is missing");
                new (self) PooledEncoder{Encoder({std::move(raw_tokens), std::move(steps), std::move(model),
                                                  std::move(cutter), cuts_part_words, repeatable}),
                                         std::min(cache_budget, size_t{1} << 33)};
            },
            "raw_tokens"_a.none(), "steps"_a, "model"_a, "cutter"_a, "cuts_part_words"_a, "repeatable"_a,
            "cache_budget"_a)
        .def("learn_common_words", &learn_words)
        .def("encode", &encode, "texts"_a, "count_threads"_a, "detail"_a, "enough"_a.none(), "keep_ids"_a, "before"_a,
             "after"_a, "seed"_a, "continued"_a, "guarded"_a)
        .def("next_break",
             [](PooledEncoder& self, nb::str text, size_t at) { return self.encoder.next_break(to_text(text), at); });
}

}  // namespace tomak::bindings
