// Trains the network of package/ on the CPU. Writes weights.bin, and 64 new points with the CPU's
// answers as input.safetensors and expected.safetensors, into the folder that it is given.
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { POINTS = 64, COORDINATES = 2, HIDDEN = 32, ARMS = 3, LAYERS = 3, STEPS = 30000 };
enum { WEIGHT_COUNT = (COORDINATES + 1) * HIDDEN + (HIDDEN + 1) * HIDDEN + (HIDDEN + 1) * ARMS };
static const int widths[LAYERS + 1] = {COORDINATES, HIDDEN, HIDDEN, ARMS};

typedef struct {
  float weights[WEIGHT_COUNT];      // Each layer's matrix, then its bias.
  float values[LAYERS + 1][HIDDEN]; // What goes into each layer; last, the probabilities.
  uint64_t random;
} Network;

static float uniform(Network *net) {
  net->random = net->random * 6364136223846793005U + 1442695040888963407U;
  return (float)(net->random >> 40) / (1 << 24);
}

// Returns the arm that the point lies on.
static int draw_point(Network *net) {
  int arm = (int)(uniform(net) * ARMS);
  float radius = 0.15F + 0.85F * uniform(net);
  float angle = 6.2831853F * (float)arm / ARMS + 5 * radius + 0.6F * uniform(net);
  net->values[0][0] = radius * cosf(angle);
  net->values[0][1] = radius * sinf(angle);
  return arm;
}

static void forward(Network *net) {
  const float *matrix = net->weights;
  for (int layer = 0; layer < LAYERS; layer++) {
    int inputs = widths[layer], outputs = widths[layer + 1];
    const float *bias = matrix + outputs * inputs;
    for (int j = 0; j < outputs; j++) {
      float sum = bias[j];
      for (int k = 0; k < inputs; k++)
        sum += matrix[j * inputs + k] * net->values[layer][k];
      net->values[layer + 1][j] = layer + 1 < LAYERS ? fmaxf(sum, 0) : sum;
    }
    matrix = bias + outputs;
  }
  float *scores = net->values[LAYERS], total = 0;
  for (int j = 0; j < ARMS; j++)
    total += expf(scores[j]);
  for (int j = 0; j < ARMS; j++)
    scores[j] = expf(scores[j]) / total;
}

// One step of gradient descent on the cross-entropy.
static void backward(Network *net, int arm, float rate) {
  float errors[LAYERS + 1][HIDDEN] = {{0}}, *matrix = net->weights + WEIGHT_COUNT;
  for (int j = 0; j < ARMS; j++)
    errors[LAYERS][j] = net->values[LAYERS][j] - (float)(j == arm);
  for (int layer = LAYERS - 1; layer >= 0; layer--) {
    int inputs = widths[layer], outputs = widths[layer + 1];
    float *bias = matrix - outputs;
    matrix = bias - outputs * inputs;
    for (int j = 0; j < outputs; j++) {
      float error = errors[layer + 1][j];
      bias[j] -= rate * error;
      for (int k = 0; k < inputs; k++) {
        errors[layer][k] += net->values[layer][k] > 0 ? error * matrix[j * inputs + k] : 0;
        matrix[j * inputs + k] -= rate * error * net->values[layer][k];
      }
    }
  }
}

// With a `tensor` name it is a safetensors file of POINTS rows; without, just the values.
static bool save(const char *folder, const char *name, const char *tensor, const void *data,
                 size_t bytes) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "wb");
  if (file && tensor) {
    char header[128];
    uint64_t size = (uint64_t)snprintf(
        header, sizeof header,
        "{\"%s\":{\"dtype\":\"F32\",\"shape\":[%d,%zu],\"data_offsets\":[0,%zu]}}", tensor, POINTS,
        bytes / sizeof(float) / POINTS, bytes);
    fwrite(&size, sizeof size, 1, file);
    fputs(header, file);
  }
  bool ok = file && fwrite(data, bytes, 1, file) == 1;
  ok = file && fclose(file) == 0 && ok;
  if (!ok)
    perror(path);
  return ok;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: train FOLDER\n", stderr);
    return 2;
  }
  Network net = {.random = 1};
  for (int i = 0; i < WEIGHT_COUNT; i++)
    net.weights[i] = 0.6F * (uniform(&net) - 0.5F);
  for (int step = 0; step < STEPS; step++) {
    int arm = draw_point(&net);
    forward(&net);
    backward(&net, arm, 0.03F * (float)(STEPS - step) / STEPS);
  }

  float points[POINTS][COORDINATES], answers[POINTS][ARMS];
  int right = 0;
  for (int i = 0; i < POINTS; i++) {
    int arm = draw_point(&net);
    forward(&net);
    right += net.values[LAYERS][arm] > 0.5F;
    for (int k = 0; k < COORDINATES; k++)
      points[i][k] = net.values[0][k];
    for (int j = 0; j < ARMS; j++)
      answers[i][j] = net.values[LAYERS][j];
  }
  printf("The trained network places %d of %d new points on the right arm.\n", right, POINTS);
  return !(save(argv[1], "weights.bin", NULL, net.weights, sizeof net.weights) &&
           save(argv[1], "input.safetensors", "input0", points, sizeof points) &&
           save(argv[1], "expected.safetensors", "output0", answers, sizeof answers));
}
