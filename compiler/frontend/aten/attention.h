// PyTorch's three fused attention calls. They share one kernel, and differ in where a causal
// diagonal lies and in the strides of their result.
#ifndef ATEN_ATTENTION_H
#define ATEN_ATTENTION_H

#include "compiler/ir/builder.h"

bool lower_flash_attention(Builder *b, Call *call);
bool lower_efficient_attention(Builder *b, Call *call);
bool lower_cudnn_attention(Builder *b, Call *call);

#endif
