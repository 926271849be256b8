// Tiny calls that take keywords, as those of the pretrained classes do: one short text, or a few.
#include "bindings/pieces.h"
#include "bindings/short_text.h"
#include "bindings/shortcut.h"
#include "bindings/small_batch.h"

namespace tomak::bindings {
namespace {

PyObject *input_ids, *data_name, *rows_name;

// A pretrained class's answer to one set of keywords.
struct Answer {
    struct Column {  // one whose values follow from the template: those before the text, within it and after it
        nb::handle name;
        std::vector<u32> before;
        u32 within;
        std::vector<u32> after;

        nb::object list(size_t size) const {
            size_t stop = size - after.size();
            return make_list(size, [&](size_t at) {
                return new_int(at < before.size() ? before[at] : at < stop ? within : after[at - stop]);
            });
        }
    };
    std::vector<nb::handle> keywords;  // names, then values
    std::optional<ShortText> way;      // nothing if one text is left to Python
    nb::handle encodings;              // the way's method of that name
    std::vector<Column> columns;
    size_t longest = SIZE_MAX;     // Python has a warning for a longer result
    std::optional<Pieces> pieces;  // to give in place of the ids
    std::optional<SmallBatch> batch;

    nb::object list(std::span<const u32> ids, const Text& text, Worker& worker) const {
        return pieces ? pieces->list(ids, way->encoder->encoder, text, worker) : to_list(ids.data(), ids.size());
    }

    bool fits(Arguments arguments) const {
        size_t count = arguments.keyword_count();
        if (keywords.size() != 2 * count) return false;
        for (size_t at = 0; at < count; ++at) {
            PyObject *known = keywords[count + at].ptr(), *given = arguments.values[1 + at];
            if (keywords[at].ptr() != PyTuple_GET_ITEM(arguments.keywords, at)) return false;
            if (known != given &&
                (Py_TYPE(known) != Py_TYPE(given) || PyObject_RichCompareBool(known, given, Py_EQ) != 1))
                return false;
        }
        return true;
    }
};

// An answer never moves or changes once it is counted, so readers need no lock.
class Answers {
  public:
    bool is_full() const { return count_ == known_.size(); }

    const Answer* find(Arguments arguments) const {
        for (const Answer& answer : std::span(known_.data(), count_.load(std::memory_order_acquire)))
            if (answer.fits(arguments)) return &answer;
        return nullptr;
    }

    // Other threads may have added the same answer meanwhile, or taken the last place.
    const Answer* add(Arguments arguments, Answer answer) {
        std::lock_guard lock(mutex_);
        if (const Answer* same = find(arguments); same || is_full()) return same;
        known_[count_] = std::move(answer);
        return &known_[count_++];
    }

  private:
    std::atomic<size_t> count_ = 0;
    std::array<Answer, 16> known_;
    BriefMutex mutex_;
};

nb::object make_result(nb::handle kind, nb::handle data, nb::handle rows) {
    nb::object made =
        checked(PyBaseObject_Type.tp_new(reinterpret_cast<PyTypeObject*>(kind.ptr()), nb::tuple().ptr(), nullptr));
    nb::setattr(made, data_name, data), nb::setattr(made, rows_name, rows);
    return made;
}

// With arrays, one text gives what a list of it does.
nb::object answer_batch(const Answer& answer, PyObject* given, nb::handle result) {
    bool is_list = PyList_CheckExact(given);
    if (!answer.batch || result.is_none() || (!is_list && !answer.batch->as_arrays)) return {};
    nb::object texts = checked(is_list ? PyList_AsTuple(given) : PyTuple_Pack(1, given));
    nb::object data = answer.batch->encode(texts, answer.longest);
    if (!data.is_valid()) return {};
    return make_result(result, data, checked(PyMethod_New(answer.batch->encodings.ptr(), texts.ptr())));
}

// Answers `tokenizer(text, **keywords)`, or `tokenizer.encode` if `result` is None and not the class of results.
// `prepare(**keywords)` is asked once for each set of keywords. It gives None, or an Answer's other fields.
// `watched` is a list that the answers depend on, and that users may change in place.
QuickCall quick_call(nb::handle result, nb::callable prepare, nb::list watched) {
    nb::list kept;
    nb::object as_it_was = checked(PySequence_List(watched.ptr()));
    for (nb::handle object : std::initializer_list<nb::handle>{result, prepare, watched, as_it_was})
        kept.append(object);
    auto answers = std::make_shared<Answers>();

    auto learn = [answers, kept = kept.ptr(), prepare = prepare.ptr()](Arguments arguments) -> const Answer* {
        Answer answer;
        size_t count = arguments.keyword_count();
        for (size_t at = 0; at < count; ++at) answer.keywords.push_back(PyTuple_GET_ITEM(arguments.keywords, at));
        for (PyObject* value : std::span(arguments.values + 1, count)) {
            if (value != Py_None && !PyBool_Check(value) && !PyLong_CheckExact(value) && !PyUnicode_CheckExact(value) &&
                !PyType_CheckExact(value))
                return nullptr;
            answer.keywords.push_back(value);
        }
        if (answers->is_full()) return nullptr;
        nb::object plan = checked(
            in_python([&] { return PyObject_Vectorcall(prepare, arguments.values + 1, 0, arguments.keywords); }));
        for (nb::handle object : answer.keywords) nb::borrow<nb::list>(kept).append(object);
        nb::borrow<nb::list>(kept).append(plan);
        if (!plan.is_none()) {
            using Column = std::tuple<nb::handle, std::vector<u32>, u32, std::vector<u32>>;
            auto [way, columns, longest, pieces, batch] =
                nb::cast<std::tuple<nb::handle, std::vector<Column>, std::optional<size_t>, nb::handle, nb::handle>>(
                    plan);
            if (!way.is_none()) {
                nb::object encodings = way.attr("encodings");
                nb::borrow<nb::list>(kept).append(encodings);
                answer.way.emplace(way), answer.encodings = encodings;
            }
            if (!batch.is_none()) answer.batch.emplace(batch);
            answer.longest = longest.value_or(SIZE_MAX);
            if (!pieces.is_none()) answer.pieces.emplace(pieces, answer.way.value());
            for (auto& [name, before, within, after] : columns) {
                require(answer.way && before.size() == answer.way->before.size() &&
                            after.size() == answer.way->after.size(),
                        "a column does not fit the template");
                answer.columns.push_back({name, before, within, after});
            }
        }
        return answers->add(arguments, std::move(answer));
    };

    return {kept, [=, watched = watched.ptr(), as_it_was = as_it_was.ptr()](Arguments arguments) -> nb::object {
                if (arguments.count != 1) return {};
                PyObject* given = arguments.values[0];
                std::optional<Text> text = short_text(given);
                if (!text && !(PyList_CheckExact(given) && size_t(PyList_GET_SIZE(given)) <= SmallBatch::kMostRows))
                    return {};
                if (PyObject_RichCompareBool(watched, as_it_was, Py_EQ) != 1) return {};
                const Answer* answer = answers->find(arguments);
                if (!answer) answer = learn(arguments);
                if (!answer) return {};
                if (!text || !answer->way) return answer_batch(*answer, given, result);
                Loan loan(*answer->way->encoder);
                std::span<const u32> ids = answer->way->find_ids(*text, *loan);
                if (ids.size() > answer->longest) return {};
                if (result.is_none()) return answer->list(ids, *text, *loan);

                nb::dict data;
                nb::object made = make_result(result, data, checked(PyMethod_New(answer->encodings.ptr(), given)));
                data[nb::handle(input_ids)] = to_list(ids.data(), ids.size());
                for (const Answer::Column& column : answer->columns) data[column.name] = column.list(ids.size());
                return made;
            }};
}

}  // namespace

void bind_quick_call(nb::module_& module) {
    input_ids = interned("input_ids"), data_name = interned("data"), rows_name = interned("_encodings");
    module.def("quick_call", &quick_call, nb::arg().none(), nb::arg(), nb::arg());
}

}  // namespace tomak::bindings
