# A package for a project written, in this file's folder, by:
#   aoti-package model.pt2 --name network --arch 87 -o project
# Buildroot has never run it. The tests imitate what cmake-package does.
NETWORK_VERSION = 1.0.0
NETWORK_SITE = $(NETWORK_PKGDIR)/project
NETWORK_SITE_METHOD = local
NETWORK_INSTALL_STAGING = YES

NETWORK_CUDA_BIN = $(call qstrip,$(BR2_PACKAGE_NETWORK_CUDA_BIN))
NETWORK_CONF_OPTS = \
	-DCMAKE_CUDA_ARCHITECTURES=$(BR2_PACKAGE_NETWORK_ARCHITECTURES) \
	-DAOTP_PTXAS=$(NETWORK_CUDA_BIN)/ptxas \
	-DAOTP_FATBINARY=$(NETWORK_CUDA_BIN)/fatbinary \
	-DAOTP_BIN2C=$(NETWORK_CUDA_BIN)/bin2c

$(eval $(cmake-package))
