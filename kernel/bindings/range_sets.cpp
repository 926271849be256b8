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
    for (u32 number : view(numbers)) flags += range_set::holds(view(flips), number);
    return nb::bytes(flags.data(), flags.size());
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
    module.def("holds", &holds);
    module.def("table_of_flags", &table_of_flags);
}

}  // namespace tomak::bindings
