// Runs the models `first` and `second` in one program. It is also valid C++.
#include <first.h>
#include <second.h>

#include <string.h>

static aotp_tensor vector(float *data) {
  aotp_tensor tensor;
  memset(&tensor, 0, sizeof tensor);
  tensor.data = data;
  tensor.dtype = AOTP_FLOAT32;
  tensor.rank = 1;
  tensor.shape[0] = 4;
  return tensor;
}

int main(void) {
  float x[4] = {0}, y[4];
  aotp_tensor in = vector(x), out = vector(y);
  first_model *model_1 = NULL;
  first_instance *instance_1 = NULL;
  second_model *model_2 = NULL;
  second_instance *instance_2 = NULL;
  int failed = strcmp(first_describe()->name, "first") != 0 ||
               strcmp(second_describe()->name, "second") != 0 || first_load(NULL, &model_1) ||
               second_load(NULL, &model_2) || first_create(model_1, NULL, &instance_1) ||
               second_create(model_2, NULL, &instance_2) ||
               first_run_host(instance_1, &in, 1, &out, 1) ||
               second_run_host(instance_2, &in, 1, &out, 1);
  first_destroy(instance_1);
  second_destroy(instance_2);
  first_unload(model_1);
  second_unload(model_2);
  return failed;
}
