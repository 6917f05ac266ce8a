version: v2
lint:
  use:
    - STANDARD
  except:
    # Services are named for what they are, and an enum's zero is a real choice.
    - SERVICE_SUFFIX
    - ENUM_ZERO_VALUE_SUFFIX
    # Three methods return the same list, and the feature service takes the public writes as they are.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - FILE
