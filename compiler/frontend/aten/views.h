// The views that Inductor leaves to ATen, as it does those of complex tensors. None adds an op,
// other than a reshape that has to copy.
#ifndef ATEN_VIEWS_H
#define ATEN_VIEWS_H

#include "compiler/ir/builder.h"

bool lower_view_as_complex(Builder *b, Call *call);
bool lower_view_as_real(Builder *b, Call *call);
bool lower_permute(Builder *b, Call *call);
bool lower_squeeze(Builder *b, Call *call);
bool lower_slice(Builder *b, Call *call);
bool lower_reshape(Builder *b, Call *call);

#endif
