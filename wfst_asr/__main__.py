from wfst_asr.cli import main

main()
