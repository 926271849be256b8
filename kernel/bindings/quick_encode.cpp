// From one short text to its Encoding and on to its ids. In Python, the two calls and that object would cost as
// much as the tokens.
#include "bindings/cpython_types.h"
#include "bindings/pool.h"
#include "bindings/shortcut.h"
#include "encode/id_pass.h"

namespace tomak::bindings {
namespace {

constexpr size_t kLongest = 1 << 15;  // longer texts are worth sharing among threads

PyObject *special_keyword, *input_ids, *data_name, *rows_name;

// The base of Encoding. A key of bytes holds the ids; any other is for the Python class to make sense of.
struct LazyEncoding {
    enum { kOrigin, kKey, kText };
    PyObject base;
    PyObject* held[3];

    // Null if the key does not hold them. The reference is a new one, since making a list may run any code.
    static nb::object packed_ids(PyObject* object) {
        nb::ft_object_guard guard(object);
        auto [origin, key, text] = reinterpret_cast<LazyEncoding*>(object)->held;
        return origin != Py_None && key && PyBytes_CheckExact(key) ? nb::borrow(key) : nb::object();
    }

    static PyObject* ids(PyObject* object, void*) try {
        nb::object packed = packed_ids(object);
        PyObject* key = packed.ptr();
        if (!key) return PyObject_CallMethodNoArgs(object, listed_ids);
        return to_list(reinterpret_cast<u32*>(PyBytes_AS_STRING(key)), PyBytes_GET_SIZE(key) / sizeof(u32))
            .release()
            .ptr();
    } catch (nb::python_error& error) {
        return error.restore(), nullptr;
    }

    // An instance of `kind`, which is a subclass.
    static nb::object make(nb::handle kind, nb::handle origin, nb::handle key, nb::handle text) {
        nb::object encoding = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(kind.ptr()), 0));
        PyObject** held = reinterpret_cast<LazyEncoding*>(encoding.ptr())->held;
        for (nb::handle object : {origin, key, text}) *held++ = Py_NewRef(object.ptr());
        return encoding;
    }
    static void check(nb::type_object kind) {
        require(PyObject_IsSubclass(kind.ptr(), type.ptr()) == 1, "that is no class of encodings");
    }

    static inline nb::handle type;
    static inline PyObject* listed_ids;
    static nb::object make_type() {
        using Parts = Holder<LazyEncoding>;
        static PyMemberDef members[] = {{"_origin", T_OBJECT_EX, Parts::offset(kOrigin), 0, nullptr},
                                        {"_key", T_OBJECT_EX, Parts::offset(kKey), 0, nullptr},
                                        {"_text", T_OBJECT_EX, Parts::offset(kText), 0, nullptr},
                                        {}};
        static PyGetSetDef getters[] = {{"ids", ids, nullptr, "The token ids, as a new list.", nullptr}, {}};
        return Parts::make_type("tomak._kernel.LazyEncoding", Py_TPFLAGS_BASETYPE,
                                {{Py_tp_members, members}, {Py_tp_getset, getters}});
    }
};

// A way to encode one short text. Python gives it as a tuple: the encoder, and then the fields in this order.
struct ShortText {
    nb::handle origin;               // the origin gives an Encoding its other columns
    std::vector<u32> before, after;  // the template's ids
    size_t budget;                   // for the text's own ids, which are cut on the right
    PooledEncoder* encoder;

    explicit ShortText(nb::handle given) {
        auto [pool, source, first, last, most] =
            nb::cast<std::tuple<nb::handle, nb::handle, std::vector<u32>, std::vector<u32>, std::optional<size_t>>>(
                given);
        encoder = nb::cast<PooledEncoder*>(pool), origin = source, before = first, after = last;
        budget = most.value_or(SIZE_MAX);
    }

    // The result is in the worker's buffer.
    std::span<const u32> find_ids(Text text, Worker& worker) const {
        std::optional<WithoutGil> released;
        if (text.size >= kWorthReleasing) released.emplace();
        worker.out.clear();
        IdPass pass(encoder->encoder, worker);
        pass.add(before);
        pass.add_start(text, budget);
        pass.settle();
        worker.out.resize(before.size() + std::min(worker.out.size() - before.size(), budget));
        worker.out.append(after.data(), after.size());
        return worker.out;
    }

    nb::object encoding(nb::handle kind, std::span<const u32> ids, nb::handle text) const {
        // The int objects are fetched in two steps, each under cover of other work.
        std::span<const u32> first_ids = ids.first(std::min(ids.size(), kIntsAhead));
        for (u32 id : first_ids) __builtin_prefetch(&known_int(id));
        nb::object made = LazyEncoding::make(kind, origin, nb::bytes(ids.data(), ids.size_bytes()), text);
        for (u32 id : first_ids) __builtin_prefetch(known_int(id));
        return made;
    }
};

std::optional<Text> short_text(PyObject* given) {
    if (!PyUnicode_CheckExact(given) || size_t(PyUnicode_GET_LENGTH(given)) >= kLongest) return std::nullopt;
    return to_text(given);
}

// Answers `Tokenizer.encode(text)`, also with `add_special_tokens=`. There is a way for False and one for True.
QuickCall quick_encode(nb::type_object kind, nb::tuple bare, nb::tuple framed) {
    LazyEncoding::check(kind);
    return {nb::make_tuple(kind, bare, framed),
            [kind = nb::handle(kind),
             ways = std::array{ShortText(bare), ShortText(framed)}](Arguments arguments) -> nb::object {
                std::optional<bool> add_special_tokens = arguments.flag(special_keyword, true);
                std::optional<Text> text = add_special_tokens ? short_text(arguments.values[0]) : std::nullopt;
                if (!text) return {};
                const ShortText& way = ways[*add_special_tokens];
                Loan loan(*way.encoder);
                return way.encoding(kind, way.find_ids(*text, *loan), arguments.values[0]);
            }};
}

// A pretrained class's answer to one set of keywords.
struct Answer {
    struct Column {  // one whose values follow from the template: those before the text, within it and after it
        nb::handle name;
        std::vector<u32> before;
        u32 within;
        std::vector<u32> after;

        nb::object list(size_t size) const {
            nb::object values = checked(PyList_New(size));
            for (size_t at = 0, stop = size - after.size(); at < size; ++at)
                PyList_SET_ITEM(values.ptr(), at,
                                new_int(at < before.size() ? before[at]
                                        : at < stop        ? within
                                                           : after[at - stop]));
            return values;
        }
    };
    std::vector<nb::handle> keywords;  // names, then values
    std::optional<ShortText> way;      // nothing if the call is left to Python
    std::vector<Column> columns;
    size_t longest = SIZE_MAX;  // Python has a warning for a longer result
    nb::handle spellings;       // if it is not None, a tuple with what to give for each id

    // Null if an id has no spelling.
    nb::object list(std::span<const u32> ids) const {
        if (spellings.is_none()) return to_list(ids.data(), ids.size());
        nb::object tokens = checked(PyList_New(ids.size()));
        for (size_t at = 0; at < ids.size(); ++at) {
            PyObject* token = ids[at] < size_t(PyTuple_GET_SIZE(spellings.ptr()))
                                  ? PyTuple_GET_ITEM(spellings.ptr(), ids[at])
                                  : Py_None;
            if (token == Py_None) return {};
            PyList_SET_ITEM(tokens.ptr(), at, Py_NewRef(token));
        }
        return tokens;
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

// Answers `tokenizer(text, **keywords)`, or `tokenizer.encode` if `result` is None and not the class of results.
// `prepare(**keywords)` is asked once for each set of keywords. It gives None, or an Answer's other fields.
// `watched` is a list that the answers depend on, and that users may change in place.
QuickCall quick_call(nb::type_object kind, nb::handle result, nb::callable prepare, nb::list watched) {
    LazyEncoding::check(kind);
    nb::list kept;
    nb::object as_it_was = checked(PySequence_List(watched.ptr()));
    for (nb::handle object : std::initializer_list<nb::handle>{kind, result, prepare, watched, as_it_was})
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
            auto [way, columns, longest, spellings] =
                nb::cast<std::tuple<nb::handle, std::vector<Column>, std::optional<size_t>, nb::handle>>(plan);
            require(spellings.is_none() || PyTuple_Check(spellings.ptr()), "spellings must be a tuple");
            answer.way.emplace(way), answer.longest = longest.value_or(SIZE_MAX), answer.spellings = spellings;
            for (auto& [name, before, within, after] : columns) {
                require(before.size() == answer.way->before.size() && after.size() == answer.way->after.size(),
                        "a column does not fit the template");
                answer.columns.push_back({name, before, within, after});
            }
        }
        return answers->add(arguments, std::move(answer));
    };

    return {kept,
            [=, kind = nb::handle(kind), watched = watched.ptr(),
             as_it_was = as_it_was.ptr()](Arguments arguments) -> nb::object {
                std::optional<Text> text = arguments.count == 1 ? short_text(arguments.values[0]) : std::nullopt;
                if (!text || PyObject_RichCompareBool(watched, as_it_was, Py_EQ) != 1) return {};
                const Answer* answer = answers->find(arguments);
                if (!answer) answer = learn(arguments);
                if (!answer || !answer->way) return {};
                Loan loan(*answer->way->encoder);
                std::span<const u32> ids = answer->way->find_ids(*text, *loan);
                if (ids.size() > answer->longest) return {};
                if (result.is_none()) return answer->list(ids);

                nb::list rows;
                rows.append(answer->way->encoding(kind, ids, arguments.values[0]));
                nb::dict data;
                nb::object made = checked(PyBaseObject_Type.tp_new(reinterpret_cast<PyTypeObject*>(result.ptr()),
                                                                   nb::tuple().ptr(), nullptr));
                nb::setattr(made, data_name, data), nb::setattr(made, rows_name, rows);
                data[nb::handle(input_ids)] = to_list(ids.data(), ids.size());
                for (const Answer::Column& column : answer->columns) data[column.name] = column.list(ids.size());
                return made;
            }};
}

// An Encoding for each row of a batch. Its key is the row's number.
nb::list lazy_encodings(nb::type_object kind, nb::handle origin, u32 rows) {
    LazyEncoding::check(kind);
    nb::list encodings;
    for (u32 row = 0; row < rows; ++row)
        encodings.append(LazyEncoding::make(kind, origin, nb::steal(new_int(row)), nb::none()));
    return encodings;
}

}  // namespace

void bind_quick_encode(nb::module_& module) {
    special_keyword = interned("add_special_tokens"), input_ids = interned("input_ids");
    data_name = interned("data"), rows_name = interned("_encodings");
    LazyEncoding::listed_ids = interned("_listed_ids");
    module.attr("LazyEncoding") = LazyEncoding::type = LazyEncoding::make_type().release();
    module.def("quick_encode", &quick_encode);
    module.def("quick_call", &quick_call, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
    module.def("lazy_encodings", &lazy_encodings);
}

}  // namespace tomak::bindings
