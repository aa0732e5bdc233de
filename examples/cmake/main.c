// Says what the model takes, then loads it, as a device's self-test might.
#include <network.h>
#include <stdio.h>

int main(void) {
  const aotp_signature *signature = network_describe();
  printf("built for %s\n", signature->architectures);
  for (size_t i = 0; i < signature->input_count; i++)
    printf("input %s has rank %d\n", signature->inputs[i].name, signature->inputs[i].rank);

  network_model *model = NULL;
  aotp_status status = network_load(NULL, &model);
  puts(status == AOTP_OK ? "loaded" : network_model_error(model));
  network_unload(model);
  return status != AOTP_OK;
}
