#include "compiler/lower/lower.h"

#include "compiler/lower/attention.h"
#include "compiler/lower/copy.h"
#include "compiler/lower/sort.h"
#include "compiler/support/text.h"

static const Lowering lowerings[] = {
    // Products and convolutions.

    // Copies.
    {"copy_", "tti", lower_copy},
    {"clone", "tr", lower_clone},
    {"clone_preserve_strides", "tr", lower_clone_preserve_strides},
    {"fill__Scalar", "tf", lower_fill},
    {"aten_fill__Scalar", "tf", lower_fill},
    {"zero_", "t", lower_zero},

    // Attention, selection and indexing.
    {"_scaled_dot_product_flash_attention", "tttfiiFrrrrnnrrr", lower_flash_attention},
    {"_scaled_dot_product_efficient_attention", "tttTifiFrrrr", lower_efficient_attention},
    {"_scaled_dot_product_cudnn_attention", "tttTifiiFrrrrnnrrr", lower_cudnn_attention},
    {"sort", "tiirr", lower_sort},
    {"sort_stable", "tIiirr", lower_sort_stable},
    {"topk", "tiiiirr", lower_topk},
};

const Lowering *lowering_find(const char *name) {
  for (const Lowering *row = lowerings; row < lowerings + COUNT(lowerings); row++)
    if (equal(row->name, name))
      return row;
  return NULL;
}
