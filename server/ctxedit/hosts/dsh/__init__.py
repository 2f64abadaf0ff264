from ctxedit.hosts.host import Host

HOST = Host(
    "dsh", "DeepSeek Harness", program="dsh", usual_folder=".dsh", folder_variable="DSH_HOME"
)
