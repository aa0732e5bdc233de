// nn.EmbeddingBag. The results that only training needs are not computed.
#ifndef ATEN_EMBEDDING_BAG_H
#define ATEN_EMBEDDING_BAG_H

#include "compiler/ir/builder.h"

bool lower_embedding_bag(Builder *b, Call *call);

#endif
