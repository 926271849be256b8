#include "base/range_set.h"
#include "bindings/plain_arrays.h"

namespace tomak::bindings {
namespace {

using Numbers = const Array<u32>&;

template <class Keeps>
auto combining(Keeps keeps) {
    return [=](Numbers a, Numbers b) { return to_plain_array(range_set::combined(view(a), view(b), keeps)); };
}

nb::bytes holds(Numbers flips, Numbers numbers) {
    std::string flags;
    range_set::Members members(view(flips), numbers.size());
    for (u32 number : view(numbers)) flags += members.has(number);
    return nb::bytes(flags.data(), flags.size());
}

// The sources whose strings are not empty, with the first and the last character of each.
nb::tuple edges_of_strings(Numbers sources, Numbers lengths, Numbers chars) {
    require(sources.size() == lengths.size(), "every source needs one length");
    std::vector<u32> kept, firsts, lasts;
    for (size_t at = 0, start = 0; at < sources.size(); start += view(lengths)[at++]) {
        size_t end = start + view(lengths)[at];
        require(end <= chars.size(), "the lengths of the strings do not add up");
        if (end == start) continue;
        kept.push_back(view(sources)[at]), firsts.push_back(view(chars)[start]), lasts.push_back(view(chars)[end - 1]);
    }
    return nb::make_tuple(to_plain_array(kept), to_plain_array(firsts), to_plain_array(lasts));
}

// Each character's value is the bitwise or of the flags of the sets that hold it.
CodeTable table_of_flags(Numbers starts, const std::vector<std::pair<Array<u32>, u32>>& sets) {
    std::vector<u32> values(starts.size());
    for (auto& [array, flag] : sets) {
        std::span<const u32> flips = view(array);
        for (size_t range = 0, passed = 0; range < values.size(); ++range) {
            while (passed < flips.size() && flips[passed] <= view(starts)[range]) ++passed;
            if (passed % 2) values[range] |= flag;
        }
    }
    return CodeTable(view(starts), values);
}

}  // namespace

void bind_range_sets(nb::module_& module) {
    module.def("distinct", [](Numbers numbers) { return to_plain_array(range_set::distinct(view(numbers))); });
    module.def("set_of", [](Numbers numbers) { return to_plain_array(range_set::of(view(numbers))); });
    module.def("set_of_partners", [](Numbers flips, Numbers keys, Numbers values) {
        return to_plain_array(range_set::of_partners(view(flips), view(keys), view(values)));
    });
    module.def("in_either", combining([](bool left, bool right) { return left || right; }));
    module.def("in_both", combining([](bool left, bool right) { return left && right; }));
    module.def("in_first_only", combining([](bool left, bool right) { return left && !right; }));
    module.def("edges_of_strings", &edges_of_strings);
    module.def("holds", &holds);
    module.def("table_of_flags", &table_of_flags);
}

}  // namespace tomak::bindings
