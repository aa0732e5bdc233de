#include "compiler/frontend/aten/lower.h"

#include "compiler/frontend/aten/attention.h"
#include "compiler/frontend/aten/complex_math.h"
#include "compiler/frontend/aten/convolution.h"
#include "compiler/frontend/aten/copy.h"
#include "compiler/frontend/aten/embedding_bag.h"
#include "compiler/frontend/aten/matmul.h"
#include "compiler/frontend/aten/pool.h"
#include "compiler/frontend/aten/scatter.h"
#include "compiler/frontend/aten/sort.h"
#include "compiler/frontend/aten/views.h"
#include "compiler/support/text.h"

static const Lowering lowerings[] = {
    // Matmuls and convolutions.
    {"mm_out", "ttt", lower_mm},
    {"mm_dtype_out", "tttd", lower_mm_dtype},
    {"addmm_out", "ttttff", lower_addmm},
    {"bmm_out", "ttt", lower_bmm},
    {"baddbmm_out", "ttttff", lower_baddbmm},
    {"addmv", "tttffr", lower_addmv},
    {"addbmm", "tttffr", lower_addbmm},
    {"convolution", "ttTlllilir", lower_convolution},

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
    {"scatter_src_out", "ttitt", lower_scatter},
    {"scatter_value_out", "ttitf", lower_scatter_value},
    {"scatter_reduce_two_out", "ttittsi", lower_scatter_reduce},
    {"index_reduce", "tittsir", lower_index_reduce},
    {"index_put_out", "ttLti", lower_index_put_out},
    {"_embedding_bag", "tttiiiTiirrrr", lower_embedding_bag},
    {"_embedding_bag_forward_only", "tttiiiTiirrrr", lower_embedding_bag},

    // Complex tensors, on which Inductor leaves even the views to ATen.
    {"mul_Tensor", "ttr", lower_complex_multiply},
    {"polar", "ttr", lower_polar},
    {"view_as_complex", "tr", lower_view_as_complex},
    {"view_as_real", "tr", lower_view_as_real},
    {"permute", "tlr", lower_permute},
    {"squeeze_dim", "tir", lower_squeeze},
    {"slice_Tensor", "tiIIir", lower_slice},
    {"reshape", "tlr", lower_reshape},

    // Pooling.
    {"avg_pool2d", "tllliiIr", lower_avg_pool2d},
    {"avg_pool3d", "tllliiIr", lower_avg_pool3d},
    {"_adaptive_avg_pool2d", "tlr", lower_adaptive_avg_pool2d},
    {"_adaptive_avg_pool3d", "tlr", lower_adaptive_avg_pool3d},
    {"adaptive_max_pool2d", "tlrr", lower_adaptive_max_pool2d},
    {"adaptive_max_pool3d", "tlrr", lower_adaptive_max_pool3d},
};

const Lowering *lowering_find(const char *name) {
  for (const Lowering *row = lowerings; row < lowerings + COUNT(lowerings); row++)
    if (equal(row->name, name))
      return row;
  return NULL;
}
