// The kernel's enums and constants, so that Python never repeats their numbers.
#include "bindings/convert.h"
#include "output/decoder.h"
#include "output/frame.h"
#include "steps/charsmap.h"
#include "training/merging.h"

namespace tomak::bindings {
namespace {

template <class Enum>
void bind(nb::module_& module, const char* name, std::initializer_list<std::pair<const char*, Enum>> members) {
    nb::enum_<Enum> bound(module, name, nb::is_arithmetic());
    for (auto [member, value] : members) bound.value(member, value);
}

// For numbers that reach the kernel only in tables. A class of ints takes far less time to make than an enum.
template <class Enum>
void bind_numbers(nb::module_& module, const char* name, std::initializer_list<std::pair<const char*, Enum>> members) {
    nb::dict numbers;
    for (auto [member, value] : members) numbers[member] = u32(value);
    module.attr(name) = nb::handle(reinterpret_cast<PyObject*>(&PyType_Type))(name, nb::tuple(), numbers);
}

}  // namespace

void bind_enums(nb::module_& module) {
    using namespace steps;
    using namespace training;
    module.attr("ID_LIMIT") = kIdLimit;
    module.attr("BPE_ID_LIMIT") = Merges::kIdLimit;
    module.attr("NO_ID") = kNone;
    module.attr("SCRIPT_SHIFT") = CharRules::kScriptShift;
    module.attr("SPOILER_SHIFT") = CharRules::kSpoilerShift;

    bind_numbers<MapAction>(module, "MapAction",
                            {{"DELETE", kDelete}, {"SURROUND", kSurround}, {"FIRST_STRING", kFirstString}});
    bind_numbers<GraphemeKind>(module, "GraphemeKind", {{"CHANGING", kChanging}, {"JOINING", kJoining}});
    bind_numbers<KeyPart>(module, "KeyPart", {{"WHOLE", kWhole}, {"HEAD", kHead}, {"TAIL", kTail}});
    bind<PrefixRule>(module, "PrefixRule",
                     {{"SEGMENT_START", PrefixRule::kSegmentStart},
                      {"EVERY_PIECE", PrefixRule::kEveryPiece},
                      {"TEXT_START", PrefixRule::kTextStart}});
    bind<Dummy>(module, "Dummy", {{"ALWAYS", Dummy::kSegment}, {"FIRST", Dummy::kText}, {"NEVER", Dummy::kNever}});
    bind<Behavior>(module, "Behavior",
                   {{"REMOVED", Behavior::kRemoved},
                    {"ISOLATED", Behavior::kIsolated},
                    {"MERGED_WITH_PREVIOUS", Behavior::kMergedWithPrevious},
                    {"MERGED_WITH_NEXT", Behavior::kMergedWithNext},
                    {"CONTIGUOUS", Behavior::kContiguous}});
    bind_numbers<Backtracker::Op>(module, "RegexOp",
                                  {{"MATCH", Backtracker::Op::kMatch},
                                   {"ATOMIC", Backtracker::Op::kAtomic},
                                   {"LOOK", Backtracker::Op::kLook},
                                   {"LOOK_NOT", Backtracker::Op::kLookNot},
                                   {"READ", Backtracker::Op::kRead},
                                   {"READ_MANY", Backtracker::Op::kReadMany},
                                   {"FORK", Backtracker::Op::kFork},
                                   {"JUMP", Backtracker::Op::kJump},
                                   {"ENTER_LOOP", Backtracker::Op::kEnterLoop},
                                   {"LOOP", Backtracker::Op::kLoop},
                                   {"LAZY_LOOP", Backtracker::Op::kLazyLoop},
                                   {"COUNT_ROUND", Backtracker::Op::kCountRound},
                                   {"OPEN_GROUP", Backtracker::Op::kOpenGroup},
                                   {"CLOSE_GROUP", Backtracker::Op::kCloseGroup},
                                   {"READ_GROUP", Backtracker::Op::kReadGroup},
                                   {"SEARCH_START", Backtracker::Op::kSearchStart}});
    bind_numbers<AddedTokens::Flag>(module, "TokenFlag",
                                    {{"SINGLE_WORD", AddedTokens::kSingleWord},
                                     {"LSTRIP", AddedTokens::kLeftStrip},
                                     {"RSTRIP", AddedTokens::kRightStrip},
                                     {"BANNED", AddedTokens::kBanned},
                                     {"GUARDED", AddedTokens::kGuarded}});
    bind_numbers<AddedTokens::Kind>(module, "NeighbourKind",
                                    {{"SPACE", AddedTokens::kSpace}, {"WORD", AddedTokens::kWord}});

    bind<Detail>(module, "Detail",
                 {{"IDS", Detail::kIds}, {"ALIGNMENT", Detail::kAlignment}, {"SPELLINGS", Detail::kSpellings}});
    bind<Frame::Strategy>(module, "Strategy",
                          {{"LONGEST_FIRST", Frame::Strategy::kLongestFirst},
                           {"ONLY_FIRST", Frame::Strategy::kOnlyFirst},
                           {"ONLY_SECOND", Frame::Strategy::kOnlySecond}});
    bind<Framed::Column>(module, "Column",
                         {{"IDS", Framed::Column::kIds},
                          {"TYPE_IDS", Framed::Column::kTypeIds},
                          {"ATTENTION_MASK", Framed::Column::kAttentionMask},
                          {"SPECIAL_TOKENS_MASK", Framed::Column::kSpecialTokensMask}});
    bind<Edit::Kind>(module, "EditKind",
                     {{"REPLACE", Edit::Kind::kReplace},
                      {"JOIN", Edit::Kind::kJoin},
                      {"PREPEND", Edit::Kind::kPrepend},
                      {"WHOLE", Edit::Kind::kWhole},
                      {"PASS_ON_FIRST", Edit::Kind::kPassOnFirst},
                      {"ALPHABET", Edit::Kind::kAlphabet},
                      {"BYTE_FALLBACK", Edit::Kind::kByteFallback}});

    bind<Role>(module, "MergeRole", {{"FREE", Role::kFree}, {"PLAIN", Role::kPlain}, {"FROZEN", Role::kFrozen}});
    bind_numbers<Character::Place>(module, "WordEdge", {{"FIRST", Character::kFirst}, {"LAST", Character::kLast}});
}

}  // namespace tomak::bindings
