add_command_tests(manifest "AOTP_FAKE_DRIVER=$<TARGET_FILE_DIR:fake_driver>")
