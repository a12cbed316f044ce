start_stage: init
finish_stage: finish
all_stages:
  init:
    name: init
    next_stage_entry:
      stage_1:
        - name: guests
          required: true
          parameter_schema:
            type: number
            description: How many are coming
    need_llm_generate_parameters: false
    need_llm_generate_response: false
  stage_1:
    name: stage_1
    next_stage_entry:
      finish: []
    need_llm_generate_parameters: false
    need_llm_generate_response: false
  finish:
    name: finish
    next_stage_entry: {}
    need_llm_generate_parameters: false
    need_llm_generate_response: false
