#include "model-runner.h"

// NAME_name, or NULL if the header defines AOTP_OWN_NAME_name as 1: LACKS_1 then moves NULL into
// the second place.
#define OURS(name) PICK(PASTE_EXPANDED(AOTP_OWN_, MODEL(name)), MODEL(name))
#define PICK(own, function) SECOND_EXPANDED(PASTE_EXPANDED(LACKS_, own), function, ~)
#define SECOND_EXPANDED(...) SECOND(__VA_ARGS__)
#define SECOND(first, second, ...) second
#define LACKS_1 ~, NULL

const Added aotp_added = {
    .seed = OURS(seed),
    .results = OURS(results),
    .method_name = OURS(method_name),
    .method_describe = OURS(method_describe),
    .method_shapes = OURS(method_shapes),
    .method = OURS(method),
    .saved_bytes = OURS(saved_bytes),
    .save = OURS(save),
    .restore = OURS(restore),
    .metadata = OURS(metadata),
    .metadata_key = OURS(metadata_key),
    .update = OURS(update),
    .memory = OURS(memory),
    .budget = OURS(budget),
    .gpu = OURS(gpu),
    .trace = OURS(trace),
    .choose = OURS(choose),
    .identity = OURS(identity),
};
